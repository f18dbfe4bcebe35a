#include "sweep/cell_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <functional>
#include <mutex>

#include "base/error.hpp"
#include "base/file/text_file.hpp"
#include "base/process/shell_line.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/gguf_names.hpp"
#include "catalog/model.hpp"
#include "engine/hub_repository.hpp"
#include "formats/weight_files.hpp"
#include "load/prompt_file.hpp"
#include "measure/planning.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

/// Cards are sold in this unit, under the name GB.
constexpr double kGibibyte = 1 << 30;

/// What an arm's weights take, if they are sure to be on the plan's cards and their size is known.
std::optional<double> arm_weights_gb(const Plan& plan, const Arm& arm) {
  const Engine engine = arm_engine(plan, arm);
  // A command, or a server that may be elsewhere, can keep its weights anywhere.
  if (!engine.loads_models() && (!engine.is_server() || plan.allow_remote)) return std::nullopt;
  try {
    const Model model =
        plan.params_b ? typical_model(*plan.params_b)
                      : inspect_model(engine.loads_models() ? plan.arm_model(arm) : plan.model);
    return model.params_b ? fits(model, arm.precision, {}).weights_gb : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // preparing the model will say what is wrong with it
  }
}

}  // namespace

std::optional<std::int64_t> weight_bytes(const Plan& plan, const Arm& arm) {
  const auto gigabytes =
      arm_engine(plan, arm).loads_models() ? arm_weights_gb(plan, arm) : std::nullopt;
  if (!gigabytes) return std::nullopt;
  return std::llround(std::min(*gigabytes, 1e9) * 1e9);
}

std::optional<std::string> why_it_cannot_fit(const Plan& plan, const std::vector<Device>& cards) {
  if (cards.empty()) return std::nullopt;
  double bytes = 0;
  for (const Device& card : cards) {
    if (!card.memory_bytes) return std::nullopt;
    bytes += static_cast<double>(*card.memory_bytes);
  }
  // A card that is only named stands for each one that the plan asks for.
  const std::size_t count = cards.size() == 1 && cards[0].uuid.empty()
                                ? std::max<std::size_t>(1, plan.devices.size())
                                : cards.size();
  bytes *= static_cast<double>(count) / static_cast<double>(cards.size());
  for (const Arm& arm : plan.arms) {
    // Only the weights are certain to be there.
    const auto weights_gb = arm_weights_gb(plan, arm);
    if (!weights_overflow(weights_gb, bytes / 1e9)) continue;
    return fmt::format(
        "{} does not fit, because its weights alone need {:.1f} GiB of VRAM and {}{} has {:.1f} "
        "GiB",
        arm.label, *weights_gb * 1e9 / kGibibyte, count > 1 ? fmt::format("{} x ", count) : "",
        cards.front().name, bytes / kGibibyte);
  }
  return std::nullopt;
}

namespace {

void require_file(const std::string& path, const char* what) {
  if (std::error_code absent; fs::exists(path, absent)) return;
  throw unreadable_input(fmt::format("there is no {} '{}'", what, one_line(path)));
}

void require_inputs(const Plan& plan, const Arm& arm, const Env& env) {
  if (plan.python && !env.find_program(*plan.python)) require_file(*plan.python, "Python");
  const Engine engine = engine_named(plan.engine);
  const std::string& model = plan.arm_model(arm);
  // A user's worker may mean anything by a model's name.
  if (!engine.loads_models() || engine == kUsersWorker || model.empty()) return;
  if (is_synthetic(model) || HubModelId::parse(model)) return;
  for (const std::string& part : parts_of_split_gguf(model)) {
    require_file(part, "model file or folder");
  }
}

}  // namespace

std::optional<std::string> missing_input(const Plan& plan, const Env& env) {
  try {
    if (plan.quality_text) require_file(*plan.quality_text, "quality text");
    if (plan.workload) require_file(*plan.workload, "workload");
    if (plan.prompts) require_file(*plan.prompts, "file of prompts");
    for (const Arm& arm : plan.arms) require_inputs(plan_for_arm(plan, arm), arm, env);
    return std::nullopt;
  } catch (const Error& error) {
    return error.describe();
  }
}

namespace {

/// Thousands of cells share a few files, so each is read once for each `question`, until it
/// changes. Nothing for a file that is gone, or is a pipe.
std::optional<std::string> answer_about_file(const std::string& file, const std::string& question,
                                             const std::function<std::string()>& find_out) {
  std::error_code gone;
  if (!fs::is_regular_file(file, gone)) return std::nullopt;
  const std::string key =
      fmt::format("{} {} {} {}", file, fs::file_size(file, gone),
                  fs::last_write_time(file, gone).time_since_epoch().count(), question);
  static std::mutex mutex;
  static std::map<std::string, std::string> answers;
  const std::scoped_lock lock(mutex);
  if (!answers.contains(key)) answers.emplace(key, find_out());
  return answers.at(key);
}

/// Hashing whole models each time that a sweep is read would take minutes. Different weights differ
/// throughout, so 256 blocks spread over the file tell them apart. They cover all of a file of up
/// to 16 MiB.
std::optional<std::string> fingerprint(const std::string& file) {
  return answer_about_file(file, "fingerprint", [&] {
    constexpr std::int64_t blocks = 256;
    std::string block(std::size_t{1} << 16, '\0');
    const auto size = static_cast<std::int64_t>(fs::file_size(file));
    const std::int64_t last_start = std::max<std::int64_t>(0, size - std::ssize(block));
    std::ifstream stream(file, std::ios::binary);
    Sha256 hash;
    for (std::int64_t index = 0; index < (last_start > 0 ? blocks : 1); ++index) {
      stream.seekg(last_start * index / (blocks - 1)).read(block.data(), std::ssize(block));
      hash.add({block.data(), static_cast<std::size_t>(stream.gcount())});
    }
    return fmt::format("{}-{}", size, hash.finish());
  });
}

bool belongs_to_model(const fs::path& file) {
  const std::string name = lower(file.filename().string());
  return name.starts_with("tokenizer") ||
         std::ranges::any_of(split("config.json .index.json .gguf .safetensors .bin .pt", ' '),
                             [&](const std::string& ending) { return name.ends_with(ending); });
}

void fingerprint_model(const std::string& path, Fingerprints& fingerprints) {
  std::vector<std::string> files;
  for (const auto& part : parts_of_split_gguf(path)) files.emplace_back(part);
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(path, no_folder)) {
    if (belongs_to_model(entry.path())) files.push_back(entry.path());
  }
  for (const std::string& file : files) {
    if (const auto print = fingerprint(file)) fingerprints[file] = *print;
  }
}

/// Only what is plainly a model: a command also names the logs that it writes.
void add_models_of_command(const std::string& command, Fingerprints& fingerprints) {
  const ShellLine line(command);
  std::string word;
  for (std::size_t at = 0; at <= line.text().size(); ++at) {
    if (!line.ends_word(at) && line.text()[at] != '=') {
      word += line.text()[at];
      continue;
    }
    std::error_code no;
    if (lower(word).ends_with(".gguf") ||
        (!word.empty() && fs::exists(fs::path(word) / "config.json", no))) {
      fingerprint_model(word, fingerprints);
    }
    word.clear();
  }
}

/// The digest of the requests that the session would now be given.
std::optional<std::string> workload_digest(const Plan& plan) {
  const std::string question = fmt::format("requests {} {} {} {}", plan.arrivals, plan.duration,
                                           plan.until_ci ? plan.max_repeats : plan.repeats,
                                           plan.rates.empty() ? 0 : plan.rates.back());
  return answer_about_file(plan.workload.value(), question,
                           [&] { return read_plan_workload(plan).facts.sha256; });
}

std::optional<std::string> changed_text_input(const Session& session, const Plan& planned) {
  // The sweep's folder may have moved, and the session's own paths are absolute.
  Plan plan = session.plan;
  plan.workload = planned.workload;
  plan.prompts = planned.prompts;
  plan.quality_text = planned.quality_text;
  const auto differs = [](const std::optional<std::string>& now, const std::string& then) {
    return now && *now != then;
  };
  if (plan.workload && session.workload && differs(workload_digest(plan), session.workload->sha256))
    return "the workload " + *plan.workload + " has changed";
  if (plan.prompts && session.prompts) {
    const auto now = answer_about_file(*plan.prompts, "prompts",
                                       [&] { return read_prompts(*plan.prompts).facts.sha256; });
    if (differs(now, session.prompts->sha256))
      return "the prompts of " + *plan.prompts + " have changed";
  }
  if (!plan.quality_text || !session.corpus) return std::nullopt;
  const auto digest = answer_about_file(*plan.quality_text, "text",
                                        [&] { return sha256(read_text(*plan.quality_text)); });
  if (!differs(digest, session.corpus->sha256)) return std::nullopt;
  return "the quality text " + *plan.quality_text + " has changed";
}

}  // namespace

Fingerprints model_fingerprints(const Plan& plan) {
  Fingerprints fingerprints;
  for (const Arm& arm : plan.arms) {
    fingerprint_model(plan.arm_model(arm), fingerprints);
    for (const auto& command :
         {arm.value, arm.start_command, arm.option("worker_cmd"), plan.worker_cmd}) {
      if (command) add_models_of_command(*command, fingerprints);
    }
  }
  return fingerprints;
}

std::optional<std::string> changed_input(const Session& session, const Plan& planned,
                                         const Fingerprints& models) {
  for (const auto& [file, then] : models) {
    if (fingerprint(file).value_or(then) != then)
      return "the model's file " + file + " has changed";
  }
  try {
    return changed_text_input(session, planned);
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    return std::string("an input has changed: ") + error.what();
  }
}

}  // namespace ecocompute
