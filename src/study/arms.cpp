#include "study/arms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <set>

#include "core/error.hpp"
#include "core/precision.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& flag,
                                                     const std::string& typed, const char* form) {
  const std::size_t equals = typed.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == typed.size()) {
    throw usage_error(fmt::format("--{} takes {}, not '{}'", flag, form, typed));
  }
  return {std::string(trim(typed.substr(0, equals))), typed.substr(equals + 1)};
}

/// The label is empty unless one was typed.
Arm parse_arm(const std::string& typed) {
  const auto [name, value] = split_assignment("arm", typed, "[LABEL:]PRECISION=VALUE");
  const std::size_t colon = name.find(':');
  if (colon == std::string::npos) return {.precision = name, .value = value};
  if (colon == 0 || colon + 1 == name.size()) {
    throw usage_error(fmt::format("--arm takes [LABEL:]PRECISION=VALUE, not '{}'", typed));
  }
  return {.label = name.substr(0, colon), .precision = name.substr(colon + 1), .value = value};
}

std::optional<std::string> engine_of(const std::string& precision) {
  const auto known = find_precision(precision);
  if (!known || known->family == PrecisionFamily::unquantized) return std::nullopt;
  return known->family == PrecisionFamily::gguf ? "llama.cpp" : "transformers";
}

/// A URL, or HOST:PORT with any path after it.
bool is_server_address(const std::string& value) {
  if (value.starts_with("http://") || value.starts_with("https://")) return true;
  const std::string authority = value.substr(0, value.find('/'));
  const std::size_t colon = authority.rfind(':');
  return colon != std::string::npos && !is_synthetic(value) &&
         parse_number(authority.substr(colon + 1));
}

std::optional<std::string> engine_of(const Arm& arm) {
  if (!arm.value) return engine_of(arm.precision);
  const std::string value = lower(*arm.value);
  if (contains(value, "{tokens}")) return "command";
  if (is_server_address(value)) return "openai";
  if (value.ends_with(".gguf")) return "llama.cpp";
  // No hub id has a space: this is a command that lacks its {tokens}, and will be told so.
  if (std::error_code absent; contains(value, " ") && !std::filesystem::exists(*arm.value, absent))
    return "command";
  return find_precision(arm.precision) ? engine_of(arm.precision) : "transformers";
}

std::string infer_engine(const Plan& plan, const std::vector<Arm>& arms) {
  if (plan.worker_cmd) return "worker";
  std::set<std::string> engines;
  for (const Arm& arm : arms) {
    if (const auto engine = engine_of(arm)) engines.insert(*engine);
  }
  if (engines.contains("command")) return "command";
  if (engines.contains("openai")) return "openai";
  if (engines.size() > 1) {
    throw usage_error("these precisions belong to two engines, llama.cpp and transformers",
                      "Each pairs with its own baseline: measure them in two sessions.");
  }
  if (!engines.empty()) return *engines.begin();
  return plan.python || plan.stack || plan.preset ? "transformers" : "llama.cpp";
}

/// Known names in any case get their one spelling. Only to transformers does FP8 mean FP8_WO.
std::string spelling(const std::string& typed, const std::string& engine) {
  if (engine != "transformers" && equals_ignoring_case(typed, "FP8")) return "FP8";
  const auto known = find_precision(typed);
  return known ? std::string(known->name) : typed;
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
  const std::set<std::string> taken{"session.json", "report.html", "superseded"};
  if (plain && label.size() <= 100 && label[0] != '.' && !taken.contains(lower(label))) return;
  throw usage_error(
      fmt::format("'{}' cannot name an arm's folder", label),
      "Give the arm a label of letters, digits, _, -, + and dots: LABEL:PRECISION=VALUE");
}

/// An --arm completes the --precision of the same label.
std::vector<Arm> merge_arms(std::vector<Arm> typed, const std::string& engine) {
  std::vector<Arm> arms;
  for (Arm& arm : typed) {
    arm.precision = spelling(arm.precision, engine);
    if (arm.label.empty()) arm.label = arm.precision;
    if (arm.value) check_label(arm.label);
    Arm* same = find_arm(arms, arm.label);
    if (same == nullptr) {
      arms.push_back(std::move(arm));
    } else if (same->value || same->precision != arm.precision) {
      throw usage_error(fmt::format("two arms are labelled {}", arm.label),
                        "Tell them apart: --arm LABEL:PRECISION=VALUE");
    } else {
      same->value = arm.value;
    }
  }
  return arms;
}

/// On --resume, a name that the engine spelled its own way is not a change of plan.
void keep_spellings(std::vector<Arm>& arms, std::vector<Arm> earlier) {
  for (Arm& arm : arms) {
    const Arm* same = find_arm(earlier, arm.label);
    if (same == nullptr || !equals_ignoring_case(same->precision, arm.precision)) continue;
    arm.label = same->label;
    arm.precision = same->precision;
  }
}

void put_baseline_first(std::vector<Arm>& arms, const std::string& name) {
  auto baseline = std::ranges::find_if(
      arms, [&](const Arm& arm) { return equals_ignoring_case(arm.label, name); });
  if (baseline == arms.end()) baseline = std::ranges::find(arms, name, &Arm::precision);
  if (baseline == arms.end()) baseline = arms.insert(arms.end(), {name, name});
  std::rotate(arms.begin(), baseline, baseline + 1);
}

void assign_to_arms(const Arguments& arguments, const std::string& flag, const char* form,
                    std::optional<std::string> Arm::* field, Plan& plan) {
  for (const std::string& typed : arguments.texts(flag)) {
    const auto [label, value] = split_assignment(flag, typed, form);
    if (plan.engine != "openai") throw usage_error("--" + flag + " is for --engine openai");
    Arm* arm = find_arm(plan.arms, label);
    if (arm == nullptr) arm = find_arm(plan.arms, spelling(label, plan.engine));
    if (arm == nullptr) {
      throw usage_error(fmt::format("--{} names '{}', which is no arm's label", flag, label));
    }
    arm->*field = value;
  }
}

void check_engine_fits(const Plan& plan, const Arm& arm) {
  if (plan.engine == "openai" || plan.engine == "command") {
    if (arm.value) return;
    throw usage_error(
        fmt::format("the {} engine needs an --arm for {}", plan.engine, arm.label),
        fmt::format("Add --arm {}={}, or choose another --baseline.", arm.label,
                    plan.engine == "openai" ? "http://127.0.0.1:8000" : "'COMMAND {tokens}'"));
  }
  if (plan.engine == "worker" || arm.value) return;
  require_precision(arm.precision);
  if (const auto needed = engine_of(arm.precision); needed && needed != plan.engine) {
    throw usage_error(fmt::format("{} is not a precision of {}", arm.precision, plan.engine),
                      fmt::format("Use --engine {}, or leave --engine out.", *needed));
  }
}

std::vector<Arm> default_arms(const Plan& plan) {
  if (plan.engine == "openai" || plan.engine == "command") return {};
  if (plan.preset) return {{.precision = "NF4"}, {.precision = "INT8"}};
  return {{.precision = plan.engine == "transformers" ? "NF4" : "Q4_0"}};
}

}  // namespace

void read_arms(const Arguments& arguments, Plan& plan) {
  std::vector<Arm> typed;
  for (const std::string& name : arguments.list("precision")) typed.push_back({.precision = name});
  for (const std::string& arm : arguments.texts("arm")) typed.push_back(parse_arm(arm));
  if (plan.engine.empty() || arguments.has("engine")) {
    plan.engine = arguments.has("engine") ? *arguments.text("engine") : infer_engine(plan, typed);
  }

  const std::string baseline =
      arguments.text("baseline").value_or(plan.arms.empty() ? kFp16 : plan.baseline().label);
  const std::vector<Arm> earlier = plan.arms;
  if (!typed.empty() || plan.arms.empty()) {
    plan.arms = merge_arms(typed.empty() ? default_arms(plan) : typed, plan.engine);
  }
  put_baseline_first(plan.arms, find_arm(plan.arms, baseline) != nullptr
                                    ? baseline
                                    : spelling(baseline, plan.engine));
  keep_spellings(plan.arms, earlier);
  assign_to_arms(arguments, "arm-start", "LABEL=COMMAND", &Arm::start_command, plan);
  assign_to_arms(arguments, "arm-model", "LABEL=NAME", &Arm::served_model, plan);
  for (const Arm& arm : plan.arms) {
    check_engine_fits(plan, arm);
    check_label(arm.label);
  }
}

void check_precisions(Plan& plan, const std::vector<std::string>& offered) {
  for (Arm& arm : plan.arms) {
    if (arm.value) continue;
    const auto match = std::ranges::find_if(offered, [&](const std::string& name) {
      return equals_ignoring_case(spelling(name, plan.engine), arm.precision);
    });
    if (match != offered.end()) {
      arm.precision = spelling(*match, plan.engine);
      continue;
    }
    require_precision(arm.precision);
    if (offered.empty()) continue;
    throw usage_error(fmt::format("the engine does not offer {} here", arm.precision),
                      fmt::format("It offers {}.", fmt::join(offered, ", ")));
  }
}

}  // namespace ecocompute
