#include "core/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

double number_between(const std::string& name, const std::string& typed, double least,
                      double most) {
  const auto value = parse_number(typed);
  if (!value || *value < least || *value > most) {
    throw usage_error(
        fmt::format("--{} takes a number from {} to {}, not '{}'", name, least, most, typed));
  }
  return *value;
}

int whole_number(const std::string& name, const std::string& typed, int least, int most) {
  const auto value = parse_number(typed);
  if (!value || *value != std::floor(*value) || *value < least || *value > most) {
    throw usage_error(
        fmt::format("--{} takes a whole number from {} to {}, not '{}'", name, least, most, typed));
  }
  return static_cast<int>(*value);
}

}  // namespace

void Arguments::add(const Flag& flag, const std::string& value) {
  const auto choice = std::ranges::find_if(
      flag.choices, [&](const std::string& known) { return equals_ignoring_case(known, value); });
  if (flag.choices.empty() || choice != flag.choices.end()) {
    values_[flag.name].push_back(flag.choices.empty() ? value : *choice);
    return;
  }
  const auto likely = closest_match(value, flag.choices);
  throw usage_error(fmt::format("--{} takes one of {}, not '{}'", flag.name,
                                fmt::join(flag.choices, ", "), value),
                    likely ? "Did you mean " + *likely + "?" : "");
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return std::nullopt;
  return found->second.back();
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>{} : found->second;
}

std::vector<std::string> Arguments::list(const std::string& name) const {
  std::vector<std::string> items;
  for (const auto& value : texts(name)) {
    for (auto& item : split(value, ',')) items.push_back(std::move(item));
  }
  if (items.empty() && has(name)) throw usage_error("--" + name + " needs at least one value");
  return items;
}

std::optional<double> Arguments::number(const std::string& name, double least, double most) const {
  const auto typed = text(name);
  if (!typed) return std::nullopt;
  return number_between(name, *typed, least, most);
}

std::vector<double> Arguments::numbers(const std::string& name, double least, double most) const {
  std::vector<double> values;
  for (const auto& typed : list(name)) values.push_back(number_between(name, typed, least, most));
  return values;
}

std::optional<int> Arguments::integer(const std::string& name, int least, int most) const {
  const auto typed = text(name);
  if (!typed) return std::nullopt;
  return whole_number(name, *typed, least, most);
}

std::vector<int> Arguments::integers(const std::string& name, int least, int most) const {
  std::vector<int> values;
  for (const auto& typed : list(name)) values.push_back(whole_number(name, typed, least, most));
  return values;
}

}  // namespace ecocompute
