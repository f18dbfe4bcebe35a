#include "base/typed_amount.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/csv/typed_number.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

struct AmountUnit {
  /// How the names of the settings end, and how the unit is written. Spaces separate the choices.
  std::string_view endings;
  std::string_view spellings;
  double factor;
};

constexpr std::string_view kLengthEndings = "tokens length lengths ctx";
constexpr std::string_view kDailyEndings = "per-day";

/// A context of "32k" is 32768 tokens, as model cards mean it.
constexpr auto kAmountUnits = std::to_array<AmountUnit>({
    {kLengthEndings, "k", 1024},
    {kLengthEndings, "m", 1024 * 1024},
    {kDailyEndings, "k thousand", 1e3},
    {kDailyEndings, "m million", 1e6},
    {kDailyEndings, "b billion", 1e9},
    {"params-b", "m million", 1e-3},
    {"params-b", "b billion", 1},
    {"params-b", "t trillion", 1e3},
    {"-gb", "g gb gib", 1},
    {"-gb", "tb tib", 1024},
    {"-gb-s", "gb/s", 1},
    {"-gb-s", "tb/s", 1000},
    {"watts power-limit", "w watts", 1},
    {"-ms", "ms", 1},
    {"-ms", "s", 1000},
    {"increase percentile", "%", 1},
    {"rate demand", "/s rps qps req/s", 1},
});

bool any_choice(std::string_view choices, const auto& holds) {
  while (!choices.empty()) {
    if (holds(take_until(choices, ' '))) return true;
  }
  return false;
}

bool name_ends_in(std::string_view setting, std::string_view endings) {
  return any_choice(endings, [&](std::string_view ending) { return setting.ends_with(ending); });
}

}  // namespace

std::string plain_amount(std::string_view setting, const std::string& text) {
  if (parse_number(text)) return text;
  const bool is_count =
      name_ends_in(setting, kLengthEndings) || name_ends_in(setting, kDailyEndings);
  // A count has no fraction, so its commas can only set off thousands.
  if (const auto grouped = read_typed_number(text).with_decimal_point;
      is_count && grouped && contains(text, ","))
    return fmt::to_string(*grouped);
  const std::size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = parse_number(text.substr(0, end));
  const std::string typed_unit = lower(trim(std::string_view(text).substr(end)));
  for (const AmountUnit& unit : kAmountUnits) {
    if (!number || !name_ends_in(setting, unit.endings) ||
        !any_choice(unit.spellings, [&](std::string_view each) { return each == typed_unit; }))
      continue;
    const double amount = *number * unit.factor;
    return fmt::format("{:.15g}", is_count ? std::round(amount) : amount);
  }
  return text;
}

bool takes_a_unit(std::string_view setting) {
  return std::ranges::any_of(
      kAmountUnits, [&](const AmountUnit& unit) { return name_ends_in(setting, unit.endings); });
}

}  // namespace ecocompute
