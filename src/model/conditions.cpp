#include "model/conditions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kAspectCount = static_cast<std::size_t>(Aspect::thermal) + 1;
constexpr double kSameModelWithin = 1.05;

std::string digits(std::optional<int> count) { return count ? std::to_string(*count) : ""; }

bool is_resolved(const Conditions& of) {
  return !of.stack_id.empty() && !of.stack_id.starts_with("unresolved-");
}

/// Each aspect as text, in the enum's order; empty where it is unknown.
std::array<std::string, kAspectCount> spelt(const Conditions& of) {
  return {lower(of.gpu_model), digits(of.num_gpus),
          of.power_limit_w ? std::to_string(std::lround(*of.power_limit_w)) : "",
          // Polled power and the energy counter cover the same board.
          of.sensor.starts_with("nvml") ? "nvml" : of.sensor,
          of.engine == "unknown" ? "" : of.engine, of.stack_id.empty() ? of.versions : of.stack_id,
          // No options and no rate are settings too.
          "=" + of.options, lower(of.model), of.precision, digits(of.batch_size),
          of.rate ? fmt::to_string(*of.rate) : "none", digits(of.prompt_tokens),
          // A slope over several lengths belongs to none of them.
          of.window == "differenced" ? "" : digits(of.tokens), of.window, of.thermal};
}

bool counts(std::size_t aspect, Aspects apart_from) {
  return std::ranges::find(apart_from, static_cast<Aspect>(aspect)) == apart_from.end();
}

/// A baseline's row often leaves out the version of the library that quantizes.
bool stacks_contradict(const Conditions& a, const Conditions& b) {
  if (is_resolved(a) && is_resolved(b) && a.stack_id != b.stack_id) return true;
  if (a.versions == b.versions) return false;
  const Versions others = parse_versions(b.versions);
  return std::ranges::any_of(parse_versions(a.versions), [&](const auto& package) {
    const auto other = others.find(package.first);
    return other != others.end() && other->second != package.second;
  });
}

}  // namespace

std::string pooling_key(const Conditions& conditions, Aspects apart_from) {
  auto values = spelt(conditions);
  for (const auto& [aspect, usual] :
       {std::pair{Aspect::prompt, kUsualPromptTokens}, {Aspect::tokens, kUsualTokens}}) {
    std::string& value = values.at(static_cast<std::size_t>(aspect));
    if (value.empty()) value = digits(usual);
  }
  std::string key;
  for (std::size_t i = 0; i < kAspectCount; ++i) {
    if (counts(i, apart_from)) key.append(values.at(i)).push_back('\0');
  }
  return key;
}

bool may_pool(const Conditions& a, const Conditions& b, Aspects apart_from) {
  return a == b || pooling_key(a, apart_from) == pooling_key(b, apart_from);
}

bool are_different_sizes(std::optional<double> params_b, std::optional<double> other_b) {
  return params_b && other_b &&
         std::max(*params_b, *other_b) > kSameModelWithin * std::min(*params_b, *other_b);
}

bool contradict(const Conditions& a, const Conditions& b, Aspects apart_from) {
  if (a == b) return false;
  const auto ours = spelt(a);
  const auto theirs = spelt(b);
  for (std::size_t i = 0; i < kAspectCount; ++i) {
    if (!counts(i, apart_from)) continue;
    const bool differs =
        static_cast<Aspect>(i) == Aspect::stack
            ? stacks_contradict(a, b)
            : !ours.at(i).empty() && !theirs.at(i).empty() && ours.at(i) != theirs.at(i);
    if (differs) return true;
  }
  // One name may stand for a family.
  return counts(static_cast<std::size_t>(Aspect::model), apart_from) &&
         are_different_sizes(a.params_b, b.params_b);
}

std::string conditions_text(const Conditions& conditions) {
  std::vector<std::string> parts;
  if (conditions.num_gpus != 1) parts.push_back(fmt::format("{} cards", conditions.num_gpus));
  if (const auto& length = conditions.prompt_tokens) parts.push_back("prompt " + digits(length));
  if (const auto& length = conditions.tokens) parts.push_back("output " + digits(length));
  if (const auto& rate = conditions.rate) parts.push_back(fmt::format("{:g} requests/s", *rate));
  if (const auto& limit = conditions.power_limit_w)
    parts.push_back(fmt::format("limit {:.0f} W", *limit));
  if (!conditions.window.empty() && conditions.window != "generation")
    parts.push_back(conditions.window);
  if (!conditions.thermal.empty() && conditions.thermal != "cold")
    parts.push_back(conditions.thermal);
  if (!conditions.options.empty()) parts.push_back(conditions.options);
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace ecocompute
