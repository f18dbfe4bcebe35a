#include "advice/wall_energy.hpp"

#include <algorithm>
#include <cmath>
#include "core/wall.hpp"

namespace ecocompute {
namespace {

/// A comparison, in the terms that the host's power is added to.
struct CardComparison {
  double baseline_watts = 0;
  double energy_ratio = 1;
  double time_ratio = 1;
};

double as_ratio(double percent) { return 1 + (percent / 100); }

std::optional<CardComparison> card_comparison(const Advice& advice) {
  const auto baseline_watts = advice.baseline.watts();
  if (!advice.delta_percent || !baseline_watts || !advice.quantized.tokens_per_s) return {};
  // Arrivals at a set rate keep the host on for as long with either format.
  const double time_ratio = advice.question.rate && !advice.saturated
                                ? 1
                                : *advice.baseline.tokens_per_s / *advice.quantized.tokens_per_s;
  return CardComparison{*baseline_watts, as_ratio(*advice.delta_percent), time_ratio};
}

std::optional<WallFigures> wall_figures(const Advice& advice,
                                        const std::optional<CardComparison>& card) {
  const auto& host_watts = advice.question.host_watts;
  const auto& [joules, speed] = advice.quantized;
  if (!host_watts || !joules || !speed) return std::nullopt;
  WallFigures wall{with_host(*joules, 1 / *speed, *host_watts)};
  if (!card || !advice.confidence_interval) return wall;

  const double host_share = *host_watts / (*host_watts + card->baseline_watts);
  const auto change = [&](double energy_ratio, double time_error) {
    return percent_change(std::lerp(energy_ratio, card->time_ratio * time_error, host_share));
  };
  // What moves the energy between one machine and the next mostly moves the time, so the time is
  // taken to err as far as the energy and in the same direction, or further where it is modelled.
  const double low = as_ratio(advice.confidence_interval->low);
  const double high = as_ratio(advice.confidence_interval->high);
  const double modelled = std::exp(advice.modelled_speed_half_width);
  Interval time_error{std::min(low / card->energy_ratio, 1 / modelled),
                      std::max(high / card->energy_ratio, modelled)};
  if (advice.question.rate && !advice.saturated) time_error = {1, 1};
  wall.delta_percent = change(card->energy_ratio, 1);
  wall.confidence_interval = {change(low, time_error.low), change(high, time_error.high)};
  return wall;
}

}  // namespace

void add_wall_figures(Advice& advice) {
  const auto card = card_comparison(advice);
  advice.break_even_host_watts =
      card ? break_even_host_watts(card->baseline_watts, card->energy_ratio, card->time_ratio)
           : std::nullopt;
  advice.wall = wall_figures(advice, card);
}

}  // namespace ecocompute
