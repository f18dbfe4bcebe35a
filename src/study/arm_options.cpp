#include "study/arm_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/engine_traits.hpp"
#include "core/setting_error.hpp"
#include "core/settings.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

const Setting& require_option(const std::string& typed) {
  const std::string key = as_key(lower(trim(typed)));
  if (const Setting* option = find_setting(arm_option_keys(), key)) return *option;
  std::vector<std::string> keys;
  for (const Setting& option : arm_option_keys()) keys.push_back(option.name);
  const auto likely = closest_match(key, keys);
  throw setting_error({"--arm-option has no key '{}'", typed},
                      likely ? Message("Did you mean {}?", *likely)
                             : Message("The keys are {}.", fmt::to_string(fmt::join(keys, ", "))));
}

/// The value in its one spelling.
std::string read_option_value(Setting option, const std::string& typed) {
  option.name = "arm-option " + option.name;
  const bool is_number = option.range.most > 0;
  return is_number ? std::to_string(read_whole_number(option.name, typed, option.range))
                   : read_choice(option, typed);
}

}  // namespace

ArmOption parse_arm_option(const std::string& typed) {
  const std::size_t colon = typed.find(':');
  const std::size_t equals = typed.find('=');
  if (colon == 0 || equals == std::string::npos || equals < colon || equals + 1 == typed.size()) {
    throw setting_error({"--arm-option takes LABEL:KEY=VALUE, not '{}'", typed});
  }
  const Setting& option = require_option(typed.substr(colon + 1, equals - colon - 1));
  return {std::string(trim(typed.substr(0, colon))), option.name,
          read_option_value(option, typed.substr(equals + 1))};
}

void imply_engine(const Plan& plan, Arm& arm) {
  std::string_view implied = plan.engine;
  if (arm.option("python") || arm.option("stack")) implied = kTransformers.name;
  if (arm.option("worker_cmd")) implied = kUsersWorker.name;
  if (implied != plan.engine) arm.options.emplace("engine", implied);
}

void check_arm_options(const Plan& plan, const Arm& arm) {
  const EngineTraits engine = traits_of(plan, arm);
  const auto require = [&](const char* key, bool honoured, const char* by) {
    if (honoured || !arm.option(key)) return;
    throw setting_error(
        {"--arm-option {} is for {}, but the engine of {} is {}", key, by, arm.label, engine.name},
        "Leave it out, or give the arm that engine.");
  };
  require("worker_cmd", engine.is_users_worker, "a worker");
  require("python", engine.runs_on_torch, "transformers");
  require("stack", engine.runs_on_torch, "transformers");
  require("threads", engine.loads_models() || engine.is_ollama,
          "an engine that loads the model itself");
  require("kv_cache", engine.sets_attention, "llama.cpp");
  require("flash_attention", engine.sets_attention, "llama.cpp");
  if (arm.option("python") && arm.option("stack")) {
    throw setting_error(
        {"--arm-option python and stack both choose the environment of {}", arm.label},
        "Leave one of them out.");
  }
  if (arm.option("kv_cache").value_or("f16") != "f16" && arm.option("flash_attention") == "off") {
    throw setting_error("--arm-option kv_cache can only be quantized with flash attention",
                        {"Leave out {}:flash_attention=off.", arm.label});
  }
  if (engine.is_users_worker && !plan.worker_cmd && !arm.option("worker_cmd")) {
    throw setting_error({"--engine worker needs a command for {}", arm.label},
                        "Give it with --worker-cmd.");
  }
  if (engine.is_command() != traits_of(plan, plan.baseline()).is_command()) {
    throw setting_error("--arm-option engine cannot pair a command with another engine",
                        "A command's window holds its loading too. Run both arms as commands.");
  }
}

}  // namespace ecocompute
