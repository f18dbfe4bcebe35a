#include "study/arm_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "catalog/engine.hpp"
#include "core/setting_error.hpp"
#include "core/text.hpp"
#include "record/settings.hpp"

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
  const Engine engine = arm_engine(plan, arm);
  const auto require = [&](const char* key, bool honoured, std::string_view by) {
    if (honoured || !arm.option(key)) return;
    throw setting_error(
        {"--arm-option {} is for {}, but the engine of {} is {}", key, by, arm.label, engine.name},
        "Leave it out, or give the arm that engine.");
  };
  require("worker_cmd", engine == kUsersWorker, "a worker");
  require("python", engine == kTransformers, kTransformers.name);
  require("stack", engine == kTransformers, kTransformers.name);
  require("threads", engine.loads_models() || engine == kOllama,
          "an engine that loads the model itself");
  require("kv_cache", engine == kLlamaCpp, kLlamaCpp.name);
  require("flash_attention", engine == kLlamaCpp, kLlamaCpp.name);
  if (arm.option("python") && arm.option("stack")) {
    throw setting_error(
        {"--arm-option python and stack both choose the environment of {}", arm.label},
        "Leave one of them out.");
  }
  if (arm.option("kv_cache").value_or("f16") != "f16" && arm.option("flash_attention") == "off") {
    throw setting_error("--arm-option kv_cache can only be quantized with flash attention",
                        {"Leave out {}:flash_attention=off.", arm.label});
  }
  if (engine == kUsersWorker && !plan.worker_cmd && !arm.option("worker_cmd")) {
    throw setting_error({"--engine worker needs a command for {}", arm.label},
                        "Give it with --worker-cmd.");
  }
  if ((engine == kCommand) != (arm_engine(plan, plan.baseline()) == kCommand)) {
    throw setting_error("--arm-option engine cannot pair a command with another engine",
                        "A command's window holds its loading too. Run both arms as commands.");
  }
}

}  // namespace ecocompute
