#include "advice/footprint.hpp"

namespace ecocompute {

std::optional<Footprint> daily_footprint(const Advice& advice) {
  constexpr double joules_per_kwh = 3.6e6;
  const auto& usage = advice.question.usage;
  if (!usage || !advice.quantized.joules_per_token) return std::nullopt;
  const std::optional<WallFigures> counted =
      advice.question.host_watts ? advice.wall
                                 : WallFigures{*advice.quantized.joules_per_token,
                                               advice.delta_percent, advice.confidence_interval};
  if (!counted || !counted->delta_percent || !counted->confidence_interval) return std::nullopt;

  const double ratio = 1 + (*counted->delta_percent / 100);
  const double kwh =
      counted->joules_per_token.value() / ratio * usage->tokens_per_day / joules_per_kwh;
  const Interval percent = *counted->confidence_interval;
  const auto amount = [&](double per_kwh) {
    const double baseline = kwh * per_kwh;
    return DailyAmount{
        baseline, baseline * ratio, {baseline * percent.low / 100, baseline * percent.high / 100}};
  };
  Footprint footprint{.kwh = amount(1)};
  if (usage->price_per_kwh) footprint.money = amount(*usage->price_per_kwh);
  if (usage->grams_co2_per_kwh) footprint.kg_co2 = amount(*usage->grams_co2_per_kwh / 1000);
  return footprint;
}

}  // namespace ecocompute
