#include "engine/transformers/transformers_engine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/model.hpp"
#include "catalog/precision.hpp"
#include "catalog/synthetic_model.hpp"
#include "engine/model_cache.hpp"
#include "engine/model_source.hpp"

namespace ecocompute {
namespace {

/// Importing torch from a cold network disk can outlast a short --timeout.
constexpr double kLeastImportPatienceS = 600;
/// An integrated GPU's share of the host's memory. Nobody who has only that expects it to be used.
constexpr std::int64_t kDisplayOnlyBytes = std::int64_t{2} << 30;

/// Links are kept: a virtual environment is found from the path that Python was started by.
std::string users_python(const std::string& typed, const Env& env) {
  std::error_code not_there;
  fs::path python = typed;
  if (fs::is_directory(python, not_there)) {
    python /= "bin/python";
  } else if (!contains(typed, "/")) {
    python = env.find_program(typed).value_or(python);
  }
  if (::access(python.c_str(), X_OK) == 0) return fs::absolute(python);
  throw unreadable_input(fmt::format("--python {} is not a program", printable(python.string())),
                         "Give a Python interpreter, or the folder of an environment.");
}

WantedStack stack_described(const Json& description) {
  WantedStack stack{.cuda = find_string(description, "software/torch_cuda")};
  for (const auto& [package, version] : find(description, "software/packages").items()) {
    stack.versions[package] = version.get<std::string>();
  }
  return stack;
}

}  // namespace

WantedStack TransformersEngine::wanted_stack() const {
  if (const auto& id = plan().stack) return published_stack(*id);
  if (plan().preset) return submission_stack();
  WantedStack stack = default_stack(cards());
  if (needs_newest_transformers_) stack.versions["transformers"] = kNewestTransformers;
  return stack;
}

/// Refuses a torch that cannot use the card, before gigabytes are installed for nothing. Versions
/// that the user named get only a warning: CUDA's compatibility libraries may let them run on an
/// older driver.
void TransformersEngine::require_fitting_torch(const WantedStack& stack) const {
  const auto mismatch = torch_incompatibility(stack, cards());
  if (!mismatch) return;
  const auto memory = cards().devices.at(0).memory_bytes;
  if (!sensor().meters_gpu() || plan().stack || plan().preset ||
      (plan().sensor == "auto" && memory && memory <= kDisplayOnlyBytes)) {
    env().warn(mismatch->describe());
    return;
  }
  throw measurement_failed(
      mismatch->what(),
      mismatch->remedy() + " To run on the CPU instead, use --sensor rapl or --sensor none.");
}

std::vector<std::string> TransformersEngine::find_python() {
  if (const auto& python = plan().python) return {users_python(*python, env())};
  const WantedStack stack = wanted_stack();
  if (!needs_newest_transformers_) require_fitting_torch(stack);
  const PythonNeeds needs = python_needs(stack);
  try {
    // The options keep PYTHONPATH and the user's own packages from overriding what we installed.
    return {python_environment(needs, env()), "-E", "-s"};
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    throw measurement_failed(error.what(),
                             fmt::format("The packages needed are {}. {} To use an environment of "
                                         "your own instead, give --python PATH.",
                                         fmt::join(needs.requirements, ", "), error.remedy()));
  }
}

Command TransformersEngine::worker_command() {
  const fs::path script = libexec_folder() / "transformers-worker/main.py";
  if (!fs::exists(script)) {
    throw measurement_failed(script.string() + " is missing",
                             "Keep libexec/ beside the binary's bin/, or build again with ./run.");
  }
  if (python_.empty()) python_ = find_python();
  Command command{python_, {}};
  // Quantized arms compute in the baseline's type, so that only the weights' format differs.
  const std::string& compute = (baseline().precision == kBf16 ? kBf16 : kFp16).name;
  command.arguments.insert(command.arguments.end(), {script, "--compute", compute});
  // On a card torch 2.14 compiles some operators with Triton, which takes a C compiler and Python's
  // headers. Its prebuilt kernels are the same on every machine. The worker records the choice.
  constexpr const char* no_jit = "TORCH_DISABLE_NATIVE_JIT";
  command.environment[no_jit] = env().variable(no_jit).value_or("1");
  return command;
}

EngineDescription TransformersEngine::describe() {
  const Json description =
      ask_once({{"op", "describe"}}, std::max(plan().timeout, kLeastImportPatienceS))
          .value_or(Json::object());
  why_no_card_ = find_string(description, "why_no_card");
  warn_of_unmet_versions(description);
  require_precisions(description);
  EngineDescription described = description_in(description);
  if (why_no_card_) {
    described.how_to_use_card = fmt::format(
        "Here torch cannot use the card ({}). Give --python a {} build of torch that can.",
        printable(*why_no_card_), cards().is_nvml() ? "CUDA" : "ROCm");
  }
  return described;
}

void TransformersEngine::warn_of_unmet_versions(const Json& description) {
  const auto compare = [&](const WantedStack& wanted, const std::string& asked_by) {
    const auto unmet = unmet_versions(wanted, stack_described(description));
    if (unmet.empty()) return;
    env().warn(
        fmt::format("{} asks for what this environment lacks: {}. The reports name the versions "
                    "that really ran. To use an environment of your own, give --python PATH.",
                    asked_by, fmt::join(unmet, ", ")));
  };
  if (const auto& id = plan().stack) compare(published_stack(*id), "--stack " + *id);
  if (plan().preset) compare({.versions = reference_pins()}, "--preset submission");
}

void TransformersEngine::require_precisions(const Json& description) const {
  for (const Arm& arm : plan().arms) {
    const auto reason = find_string(description, "unavailable/" + arm.precision);
    if (!reason) continue;
    throw usage_error(
        fmt::format("{} cannot run here: {}{}", arm.precision, *reason,
                    why_no_card_ ? " (torch has no card: " + printable(*why_no_card_) + ")" : ""),
        fmt::format("This environment offers {}.",
                    fmt::join(description_in(description).precisions, ", ")));
  }
}

void TransformersEngine::require_metered_place() const {
  if (!why_no_card_ || !sensor().meters_gpu()) return;
  throw measurement_failed(
      fmt::format("torch cannot use the card that is measured, {}: {}", sensor().devices.at(0).name,
                  printable(*why_no_card_)),
      "Give --python a torch that fits the card and its driver, or leave out --sensor and --device "
      "to measure on the CPU.");
}

std::string TransformersEngine::default_model() {
  // On a card, the model that most published sessions share.
  return choose_default_model(why_no_card_ ? "smollm2-135m" : "tinyllama-1.1b", env());
}

ModelSource TransformersEngine::synthetic_checkpoint(const std::string& model) {
  const Model shape = synthetic_model(model);
  const auto make = [&](const fs::path& out) {
    begin_random_weights(shape, model, out, env());
    ask_about_files(
        {{"op", "synthesize"}, {"config", synthetic_config(shape)}, {"out", out.string()}},
        "Check the free disk space, and that this transformers knows the model's type.");
  };
  const std::string recipe = "random safetensors 1 " + to_line(synthetic_config(shape));
  const fs::path weights = cached_model_file("model.safetensors", recipe, env(), make);
  Json config = synthetic_config(shape);
  config["ecocompute_synthetic"] = true;
  write_atomically(weights.parent_path() / "config.json", to_text(config));
  return {ModelSource::Kind::checkpoint, shape.key, {weights}};
}

void TransformersEngine::check_checkpoint(const std::string& folder, const std::string& precision) {
  const Json reply =
      ask_about_files({{"op", "prepare"}, {"model", folder}, {"precision", precision}}, "");
  const auto unknown = find_string(reply, "unknown_model");
  if (!unknown) return;
  if (needs_newest_transformers_) {
    throw unreadable_input(printable(*unknown),
                           "Give --python an environment with a transformers that has it.");
  }
  if (plan().python || plan().stack || plan().preset) {
    throw unreadable_input(
        printable(*unknown),
        fmt::format("Without --python, --stack and --preset, such a model gets transformers {}. Or "
                    "give --python an environment with a newer transformers.",
                    kNewestTransformers));
  }
  env().warn(fmt::format(
      "{}. Every format therefore runs on transformers {}, which no published measurement used.",
      printable(*unknown), kNewestTransformers));
  needs_newest_transformers_ = true;
  python_ = find_python();
  check_checkpoint(folder, precision);
}

PreparedArm TransformersEngine::prepare(const Arm& arm) {
  require_metered_place();
  const std::string& model = plan().arm_model(arm);
  const ModelSource source =
      is_synthetic(model) ? synthetic_checkpoint(model) : find_checkpoint(model, env());
  const std::string folder = source.files.front().parent_path();
  check_checkpoint(folder, arm.precision);
  const bool safetensors = source.files.back().extension() == ".safetensors";
  // No file_bytes: most arms are quantized while loading, so the files' size is not theirs.
  return {.model = folder,
          .sha256 = source_sha256(source, env()),
          .model_format = safetensors ? "hf-safetensors" : "hf-pytorch"};
}

}  // namespace ecocompute
