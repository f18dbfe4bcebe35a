#include "engine/command_engine.hpp"

#include <fmt/format.h>

#include <set>

#include "base/error.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"
#include "catalog/gguf_file.hpp"
#include "catalog/gguf_names.hpp"
#include "engine/model_source.hpp"
#include "engine/precision_check.hpp"

namespace ecocompute {
namespace {

constexpr const char* kTokensPlaceholder = "{tokens}";

class CommandRunner : public Runner {
 public:
  CommandRunner(const Plan& plan, std::string line, EnvironmentVariables environment,
                LoadedModel model, const Env& env)
      : plan_(plan),
        env_(env),
        line_(std::move(line)),
        environment_(std::move(environment)),
        model_(std::move(model)) {}

  LoadedModel load() override { return model_; }

  Generation generate(int tokens) override {
    Command command =
        Command::shell(replace_all(line_, kTokensPlaceholder, std::to_string(tokens)));
    command.environment = environment_;
    ChildProcess process(command, env_);
    process.close_input();
    const bool ended = process.wait(plan_.timeout);
    log_tail_ = process.log_tail();
    if (!ended) {
      throw measurement_failed(
          fmt::format("the command timed out after {:g} s (--timeout sets the limit){}",
                      plan_.timeout, log_tail_));
    }
    if (process.exit_code() != 0) {
      throw measurement_failed("the command " + process.describe_exit() + log_tail_);
    }
    return {.tokens = std::int64_t{tokens} * plan_.batch_size};
  }

  std::string log_tail() const override { return log_tail_; }

 private:
  const Plan& plan_;
  Env env_;
  std::string line_;
  EnvironmentVariables environment_;
  LoadedModel model_;
  std::string log_tail_;
};

/// The GGUF file that a command names, if it plainly names exactly one as its model.
std::optional<fs::path> named_gguf(std::string line) {
  std::set<fs::path> files;
  for (const char* mark : {"'", "\"", "=", ";", "&", "|", ")"}) line = replace_all(line, mark, " ");
  bool is_companion = false;
  for (const std::string& word : split(line, ' ')) {
    std::error_code absent;
    if (!is_companion && !gguf_models({word}).empty() && fs::is_regular_file(word, absent)) {
      files.insert(word);
    }
    is_companion =
        word == "-md" || word == "-mm" ||
        (word.starts_with("--") && (contains(word, "lora") || contains(word, "draft") ||
                                    contains(word, "mmproj") || contains(word, "vector")));
  }
  return files.size() == 1 ? std::optional(*files.begin()) : std::nullopt;
}

LoadedModel model_of_command(const Arm& arm) {
  LoadedModel model{.stack = {.engine = "command", .engine_version = "unknown"}};
  const auto path = named_gguf(arm.value.value());
  const auto file = path ? read_gguf_file(*path) : std::nullopt;
  if (!file) {
    record_unchecked(arm, {"precision", "size", "placement", "prompt length"}, model);
    return model;
  }
  if (const auto held = precision_mismatch(arm.precision, file->weights)) {
    throw invalid_input(fmt::format("{} holds {}, not {}", path->string(), *held, arm.precision),
                        "Check that the command for each format names that format's file.");
  }
  record_weights(file->weights, model);
  record_unchecked(arm, {"placement", "prompt length"}, model);
  return model;
}

}  // namespace

PreparedArm CommandEngine::prepare(const Arm& arm) {
  PreparedArm prepared{.model = arm.value.value()};
  if (!contains(prepared.model, kTokensPlaceholder)) {
    throw usage_error(fmt::format("the command of {} has no {}", arm.label, kTokensPlaceholder),
                      "Put it in the command, where the number of tokens to generate goes.");
  }
  env().warn(
      "A command's tokens cannot be counted, so the figures are right only if it generates exactly "
      "{tokens} for each sequence. Make it ignore the end-of-sequence token.");
  model_of_command(arm);  // refuses the wrong file before any run
  if (const auto file = named_gguf(prepared.model)) {
    const ModelSource weights = gguf_source(*file);
    // Hashing comes first, because it names a missing part of a split file.
    prepared.sha256 = source_sha256(weights, env());
    prepared.file_bytes = source_bytes(weights);
  }
  return prepared;
}

std::unique_ptr<Runner> CommandEngine::start(const Arm& arm, const PreparedArm& prepared) {
  return std::make_unique<CommandRunner>(plan(), prepared.model, confinement(),
                                         model_of_command(arm), env());
}

}  // namespace ecocompute
