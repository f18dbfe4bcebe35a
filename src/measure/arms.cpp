#include "measure/arms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/format_words.hpp"
#include "catalog/model.hpp"
#include "catalog/stated_format.hpp"
#include "engine/hub_repository.hpp"
#include "engine/server/ollama_api.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& flag,
                                                     const std::string& typed, const char* form) {
  const std::size_t equals = typed.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == typed.size()) {
    throw setting_error({"--{} takes {}, not '{}'", flag, form, typed});
  }
  return {std::string(trim(typed.substr(0, equals))), typed.substr(equals + 1)};
}

/// The label is empty unless one was typed.
Arm parse_arm(const std::string& typed) {
  constexpr const char* form = "LABEL:PRECISION or [LABEL:]PRECISION=VALUE";
  Arm arm{.precision = std::string(trim(typed))};
  if (contains(typed, "="))
    std::tie(arm.precision, arm.value) = split_assignment("arm", typed, form);
  const std::size_t colon = arm.precision.find(':');
  if (colon == std::string::npos && arm.value) return arm;
  if (colon == std::string::npos || colon == 0 || colon + 1 == arm.precision.size()) {
    throw setting_error({"--arm takes {}, not '{}'", form, typed},
                        "To compare just another format, name it with --precision.");
  }
  arm.label = arm.precision.substr(0, colon);
  arm.precision.erase(0, colon + 1);
  return arm;
}

/// A URL, or HOST:PORT with any path after it.
bool is_server_address(const std::string& value) {
  if (value.starts_with("http://") || value.starts_with("https://")) {
    return !HubModelId::parse(value);
  }
  const std::string authority = value.substr(0, value.find('/'));
  const std::size_t colon = authority.rfind(':');
  return colon != std::string::npos && !is_synthetic(value) &&
         parse_number(authority.substr(colon + 1));
}

/// The engine that an arm's value, or else its precision, calls for.
std::optional<Engine> implied_engine(const Arm& arm) {
  const Precision precision(arm.precision);
  if (!arm.value) return home_engine(precision);
  const std::string value = lower(*arm.value);
  if (contains(value, "{tokens}")) return kCommand;
  if (is_server_address(value)) return kOpenAi;
  if (value.ends_with(".gguf") || precision.is_gguf_variant()) return kLlamaCpp;
  if (looks_like_ollama_tag(*arm.value)) return kOllama;
  // No hub id has a space: this is a command that lacks its {tokens}, and will be told so.
  if (std::error_code absent; contains(value, " ") && !std::filesystem::exists(*arm.value, absent))
    return kCommand;
  return precision.measurable ? home_engine(precision) : kTransformers;
}

/// For the arms that name no engine of their own.
Engine infer_engine(const Plan& plan, const std::vector<Arm>& arms,
                    const std::vector<ArmOption>& options) {
  if (plan.worker_cmd) return kUsersWorker;
  const auto has_option = [&](const char* key, const Arm* arm = nullptr) {
    return std::ranges::any_of(options, [&](const ArmOption& option) {
      return option.key == key &&
             (arm == nullptr ||
              equals_ignoring_case(option.label, arm->label.empty() ? arm->precision : arm->label));
    });
  };
  std::set<std::string> engines;
  for (const Arm& arm : arms) {
    if (has_option("engine", &arm) || has_option("worker_cmd", &arm)) continue;
    if (const auto engine = implied_engine(arm)) engines.insert(engine->name);
  }
  if (engines.contains(kCommand.name)) return kCommand;
  if (engines.contains(kOpenAi.name)) return kOpenAi;
  if (engines.contains(kOllama.name) ||
      (looks_like_ollama_tag(plan.model) && !engines.contains(kTransformers.name))) {
    return kOllama;
  }
  if (engines.size() > 1) {
    throw setting_error("these formats belong to two engines, llama.cpp and transformers",
                        "Each engine needs its own baseline, so run `measure` once for each. To "
                        "compare the engines themselves, use --arm-option LABEL:engine=NAME.");
  }
  if (!engines.empty()) return engine_named(*engines.begin());
  if (has_option("worker_cmd") && !has_option("engine")) return kUsersWorker;
  const bool on_torch =
      plan.python || plan.stack || plan.preset || has_option("python") || has_option("stack");
  return on_torch ? kTransformers : kLlamaCpp;
}

/// Known names in any case get their one spelling. Only to transformers does FP8 mean FP8_WO.
std::string spelling(const std::string& typed, const Engine& engine) {
  const Precision precision(typed);
  if (precision.is_gguf_variant()) return upper(typed);
  return precision.measurable ? engine.resolve(precision).name : typed;
}

Arm* find_arm(std::vector<Arm>& arms, const std::string& label) {
  const auto found = std::ranges::find_if(
      arms, [&](const Arm& arm) { return equals_ignoring_case(arm.label, label); });
  return found == arms.end() ? nullptr : &*found;
}

/// A label names a folder, beside the session's own files.
void check_label(const std::string& label) {
  const bool plain = std::ranges::all_of(label, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c == '+' || c >= 0x80;
  });
  const std::set<std::string> taken{"session.json", "report.html", "answers.md", "superseded"};
  if (plain && label.size() <= 100 && label[0] != '.' && !taken.contains(lower(label))) return;
  throw usage_error(
      fmt::format("'{}' cannot be an arm's label, which is also the name of its folder", label),
      "Give the arm a label of letters, digits, _, -, + and dots: LABEL:PRECISION=VALUE");
}

/// An --arm completes the --precision of the same label.
std::vector<Arm> merge_arms(std::vector<Arm> typed, const Engine& engine) {
  std::vector<Arm> arms;
  for (Arm& arm : typed) {
    arm.precision = spelling(arm.precision, engine);
    if (arm.label.empty()) arm.label = arm.precision;
    if (arm.value) check_label(arm.label);
    Arm* same = find_arm(arms, arm.label);
    if (same == nullptr) {
      arms.push_back(std::move(arm));
    } else if (same->value || same->precision != arm.precision) {
      throw setting_error({"two arms are labelled {}", arm.label},
                          "Give one of them another label: --arm LABEL:PRECISION=VALUE");
    } else {
      same->value = arm.value;
    }
  }
  return arms;
}

/// On --resume, a name that the engine spelled its own way is not a change of plan, nor are options
/// that are not repeated.
void keep_from_earlier(std::vector<Arm>& arms, std::vector<Arm> earlier) {
  for (Arm& arm : arms) {
    const Arm* same = find_arm(earlier, arm.label);
    if (same == nullptr || !equals_ignoring_case(same->precision, arm.precision)) continue;
    arm.label = same->label;
    arm.precision = same->precision;
    arm.options = same->options;
  }
}

void put_baseline_first(std::vector<Arm>& arms, const std::string& name, bool has_options) {
  auto baseline = std::ranges::find_if(
      arms, [&](const Arm& arm) { return equals_ignoring_case(arm.label, name); });
  // A lone arm with options is meant to be compared with the same precision without them.
  if (baseline == arms.end() && !(has_options && arms.size() == 1)) {
    baseline = std::ranges::find(arms, name, &Arm::precision);
  }
  if (baseline == arms.end()) baseline = arms.insert(arms.end(), {name, name});
  std::rotate(arms.begin(), baseline, baseline + 1);
}

Arm& require_arm(Plan& plan, const std::string& flag, const std::string& label) {
  Arm* arm = find_arm(plan.arms, label);
  if (arm == nullptr) arm = find_arm(plan.arms, spelling(label, engine_named(plan.engine)));
  if (arm != nullptr) return *arm;
  std::vector<std::string> labels;
  for (const Arm& each : plan.arms) labels.push_back(each.label);
  throw setting_error({"--{} names '{}', which is not the label of any arm", flag, label},
                      {"The labels are {}.", fmt::to_string(fmt::join(labels, ", "))});
}

void assign_to_servers(const std::vector<std::string>& assignments, const std::string& flag,
                       const char* form, std::optional<std::string> Arm::* field, Plan& plan) {
  for (const std::string& typed : assignments) {
    const auto [label, value] = split_assignment(flag, typed, form);
    Arm& arm = require_arm(plan, flag, label);
    if (!arm_engine(plan, arm).is_server())
      throw setting_error({"--{} is for --engine openai", flag},
                          "Give the URL of each format's server with --arm PRECISION=URL, or leave "
                          "this setting out.");
    arm.*field = value;
  }
}

/// To Ollama an arm's value is a tag, unless it is an address.
void point_at_ollama(Arm& arm, const Env& env) {
  if (arm.value && is_server_address(*arm.value)) return;
  if (arm.value) arm.served_model = arm.value;
  if (!arm.served_model && !Precision(arm.precision).gguf_format() &&
      !Precision(arm.precision).is_gguf_variant()) {
    require_measurable(arm.precision);
    throw usage_error(arm.precision + " is not a format that Ollama runs",
                      "Ollama runs GGUF formats, such as Q8_0 and Q4_K_M.");
  }
  arm.value = ollama_url(env);
}

void check_engine_fits(const Engine& engine, const Arm& arm) {
  if (arm.value || engine == kUsersWorker) return;
  if (!engine.loads_models()) {
    throw setting_error({"the {} engine needs an --arm for {}", engine.name, arm.label},
                        {"Add --arm {}{}={}, or choose another --baseline.",
                         arm.label == arm.precision ? "" : arm.label + ":", arm.precision,
                         engine.is_server() ? "http://127.0.0.1:8000" : "'COMMAND {tokens}'"});
  }
  if (!Precision(arm.precision).is_gguf_variant()) require_measurable(arm.precision);
  if (const auto needed = home_engine(arm.precision); needed && needed != engine) {
    throw setting_error({"{} is not a format that {} runs", arm.precision, engine.name},
                        {"Use --engine {}, or leave --engine out.", *needed});
  }
}

std::vector<Arm> default_arms(const Plan& plan, const std::string& baseline) {
  const Engine engine = engine_named(plan.engine);
  const std::string& precision = engine.default_precision.name;
  if (precision.empty()) return {};
  if (plan.preset) return {{.precision = kNf4.name}, {.precision = kInt8.name}};
  const auto tag = HubModelId::parse(plan.model).value_or(HubModelId{}).precision;
  if (tag && Precision(*tag).is_gguf()) return {{.precision = *tag}};
  const auto stated = spelt_format(format_words_in_name(plan.model));
  const bool is_stated =
      stated && stated->is_gguf() && engine.runs_gguf() && *stated != engine.resolve(baseline);
  return {{.precision = is_stated ? stated->name : precision}};
}

/// The format that a word such as "q4km" or "8-bit" means. For a worker, a server or a command, the
/// word is the user's own label, and stays.
std::string format_to_measure(const char* setting, const std::string& typed,
                              const PlanRequest& request, const Plan& plan, const Env& env) {
  Engine engine = engine_named(plan.engine);
  if (engine.empty() && looks_like_ollama_tag(plan.model)) engine = kOllama;
  if (engine.empty() && is_gguf_name(plan.model)) engine = kLlamaCpp;
  const auto mentions_it = [&](const std::string& arm) {
    return contains(lower(arm), lower(typed) + "=") || lower(arm).starts_with(lower(typed) + ":");
  };
  if (plan.worker_cmd || (!engine.empty() && !engine.runtime) || Precision(typed).is_recognized() ||
      std::ranges::any_of(request.arms, mentions_it))
    return typed;
  std::vector<Precision> meanings = format_meanings(typed, engine);
  if (meanings.size() > 1) {
    // FP8 is the name that servers use, and transformers' own is no usual choice.
    std::erase_if(meanings, [](const Precision& each) { return !each.measurable || each == kFp8; });
  }
  if (meanings.empty()) return typed;
  const auto meaning = conventional_meaning(meanings, engine);
  if (!meaning) throw several_meanings(setting, typed, meanings);
  if (!spelt_format(typed)) env.note(reading_note(typed, meaning->name));
  return meaning->name;
}

}  // namespace

void read_arms(const PlanRequest& request, Plan& plan, const Env& env) {
  std::vector<Arm> typed;
  for (const std::string& name : request.precisions)
    typed.push_back({.precision = format_to_measure("precision", name, request, plan, env)});
  for (const std::string& arm : request.arms) typed.push_back(parse_arm(arm));
  std::vector<ArmOption> options;
  for (const std::string& each : request.arm_options) {
    options.push_back(parse_arm_option(each));
  }
  if (plan.engine.empty()) plan.engine = infer_engine(plan, typed, options).name;

  std::string baseline =
      request.baseline.value_or(plan.arms.empty() ? kFp16.name : plan.baseline().label);
  if (request.baseline && find_arm(plan.arms, baseline) == nullptr)
    baseline = format_to_measure("baseline", baseline, request, plan, env);
  const std::vector<Arm> earlier = plan.arms;
  if (!typed.empty() || plan.arms.empty()) {
    plan.arms =
        merge_arms(typed.empty() ? default_arms(plan, baseline) : typed, engine_named(plan.engine));
  }
  put_baseline_first(plan.arms,
                     find_arm(plan.arms, baseline) != nullptr
                         ? baseline
                         : spelling(baseline, engine_named(plan.engine)),
                     !options.empty());
  keep_from_earlier(plan.arms, earlier);
  for (const ArmOption& option : options) {
    require_arm(plan, "arm-option", option.label).options[option.key] = option.value;
  }
  for (Arm& arm : plan.arms) imply_engine(plan, arm);
  assign_to_servers(request.arm_starts, "arm-start", "LABEL=COMMAND", &Arm::start_command, plan);
  assign_to_servers(request.arm_models, "arm-model", "LABEL=NAME", &Arm::served_model, plan);
  for (Arm& arm : plan.arms) {
    if (arm_engine(plan, arm) == kOllama) point_at_ollama(arm, env);
    check_arm_options(plan, arm);
    check_engine_fits(arm_engine(plan, arm), arm);
    check_label(arm.label);
  }
}

void check_precisions(Plan& plan, const std::vector<std::string>& offered) {
  for (Arm& arm : plan.arms) {
    if (arm.value ||
        (Precision(arm.precision).is_gguf_variant() && engine_named(plan.engine) != kUsersWorker))
      continue;
    const auto match = std::ranges::find_if(offered, [&](const std::string& name) {
      return equals_ignoring_case(spelling(name, engine_named(plan.engine)), arm.precision);
    });
    if (match != offered.end()) {
      arm.precision = spelling(*match, engine_named(plan.engine));
      continue;
    }
    require_measurable(arm.precision);
    if (offered.empty()) continue;
    throw usage_error(fmt::format("the engine does not offer {} here", arm.precision),
                      fmt::format("It offers {}.", fmt::join(offered, ", ")));
  }
}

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
                        "The energy of a command includes loading the model, and that of other "
                        "engines does not. Run both as commands.");
  }
}

}  // namespace ecocompute
