#include "advice/replica.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "advice/physics/fitted_physics.hpp"

namespace ecocompute {
namespace {

/// The most sequences, up to `most`, for which the cards have room. If they lack it even for one,
/// the host may still help with that one.
int slots_that_fit(Question question, int most) {
  const auto counts = std::views::iota(2, most + 1);
  const auto too_many = std::ranges::partition_point(counts, [&](int count) {
    question.batch_size = count;
    return question.memory_at(question.precision).fits != false;
  });
  return 1 + static_cast<int>(too_many - counts.begin());
}

/// The time of a step for each batch from 1 to `slots`. A step's time bends little between one
/// doubling of the batch and the next, so the batches between are interpolated.
std::vector<double> step_times(physics::Setup setup, const physics::Constants& constants, int slots,
                               const physics::Cost& corrected) {
  setup.rate.reset();
  const auto modelled_step = [&](double batch) {
    setup.batch = batch;
    return physics::modelled_cost(setup, constants).step_seconds;
  };
  const double correction = corrected.step_seconds / modelled_step(corrected.batch);
  std::vector<double> steps{correction * modelled_step(1)};
  for (int low = 1; low < slots; low *= 2) {
    const int high = std::min(2 * low, slots);
    const double from = steps.back();
    const double to = std::max(from, correction * modelled_step(high));
    for (int batch = low + 1; batch <= high; ++batch)
      steps.push_back(std::lerp(from, to, 1.0 * (batch - low) / (high - low)));
  }
  return steps;
}

}  // namespace

std::optional<ReplicaModel> model_replica(Question question, const Advisor& advisor) {
  auto setup = physics::make_setup(question, question.precision);
  if (!setup) return std::nullopt;
  const int most = static_cast<int>(std::clamp<double>(physics::full_batch(*setup), 1, kMostSlots));
  const int slots = slots_that_fit(question, most);
  if (slots < most) {
    question.batch_size = slots;
    setup = physics::make_setup(question, question.precision);
  }
  const physics::FittedPhysics& fitted = advisor.fitted_physics();
  const auto estimate = fitted.estimate(question, question.precision, question.stack);
  if (!estimate) return std::nullopt;
  const physics::Cost& full = estimate->corrected;
  return ReplicaModel{.speed = {.step_s = step_times(*setup, fitted.constants(), slots, full),
                                .prompt_s = full.prompt_seconds,
                                .prompt_tokens = question.prompt_tokens,
                                .tokens = question.tokens},
                      .slow_factor = std::exp(estimate->time_half_width),
                      .is_short_of_slots = slots < most};
}

std::optional<double> capacity_within(const physics::ReplicaSpeed& speed,
                                      const LatencyLimits& limits) {
  const auto holds = [&](double rate) {
    return excess_latency(physics::waits_at(speed, rate, limits.percentile), limits) == 0;
  };
  Interval rate{0, kMostReplicaLoad * speed.throughput()};
  if (!limits.are_set() || holds(rate.high)) return rate.high;
  if (!holds(0)) return std::nullopt;
  while (rate.high - rate.low > 1e-4 * rate.high && rate.high > 1e-9) {
    const double middle = (rate.low + rate.high) / 2;
    (holds(middle) ? rate.low : rate.high) = middle;
  }
  return rate.low > 0 ? std::optional(rate.low) : std::nullopt;
}

double excess_latency(const physics::Waits& waits, const LatencyLimits& limits) {
  const auto excess = [](double ms, std::optional<double> limit) {
    return limit ? std::max(0.0, (ms / *limit) - 1) : 0;
  };
  return excess(waits.ttft_ms, limits.max_ttft_ms) + excess(waits.tpot_ms, limits.max_tpot_ms);
}

std::string why_too_slow(const physics::Waits& alone, const LatencyLimits& limits) {
  std::vector<std::string> misses;
  const auto add = [&](double ms, std::optional<double> limit, const char* what) {
    if (limit && ms >= *limit)
      misses.push_back(fmt::format("{:.1f} ms for {} (your limit is {:g})", ms, what, *limit));
  };
  add(alone.ttft_ms, limits.max_ttft_ms, "its first token");
  add(alone.tpot_ms, limits.max_tpot_ms, "each output token");
  return fmt::format("even a single request takes {}", fmt::join(misses, " and "));
}

}  // namespace ecocompute
