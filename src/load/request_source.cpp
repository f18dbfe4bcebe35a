#include "load/request_source.hpp"

#include <algorithm>
#include <cmath>

#include "engine/prompt_text.hpp"

namespace ecocompute {

LevelTimes level_times(const Plan& plan, const std::vector<WorkloadRow>& rows) {
  LevelTimes times{plan.ramp_s(), plan.ramp_s() + plan.duration};
  if (plan.replays_trace() && !rows.empty() && rows.back().t_s < times.closes_s) {
    times.closes_s = rows.back().t_s + 1e-3;
    times.opens_s = std::min(times.opens_s, times.closes_s / 5);
  }
  times.ends_s = times.closes_s + (2 * plan.ramp_s());
  return times;
}

// NOLINTNEXTLINE(bugprone-random-generator-seed): its body seeds it from the plan
RequestSource::RequestSource(const Plan& plan, const std::vector<WorkloadRow>& rows,
                             const LoadLevel& level, int repeat)
    : rows_(rows),
      usual_{.prompt_tokens = plan.prompt_tokens, .tokens = plan.tokens},
      level_(level),
      times_(level_times(plan, rows)),
      replays_(plan.replays_trace()),
      shape_(shape_of_arrivals(plan.arrivals)),
      gap_(shape_.value_or(1)) {
  std::seed_seq seeds{plan.seed, static_cast<std::uint32_t>(repeat),
                      static_cast<std::uint32_t>(std::llround(1e3 * level.amount()))};
  random_.seed(seeds);
  if (replays_) return;
  if (level.rate) {
    // Long enough for a whole number of requests, or the rate would be another.
    const double more_s =
        (std::ceil((*level.rate * plan.duration) - 1e-9) / *level.rate) - plan.duration;
    times_.closes_s += more_s;
    times_.ends_s += more_s;
  }
  // Repeats go on through the workload, so that the interval includes the choice of rows.
  taken_ = static_cast<std::size_t>((repeat - 1) * std::llround(level.amount() * times_.closes_s));
}

double RequestSource::next_time() {
  const std::size_t number = timed_++;
  const auto count = static_cast<double>(number);
  double t_s = HUGE_VAL;
  if (level_.concurrency) {
    // Streams that began together would stay in step, and read their prompts in waves.
    if (count < level_.amount()) t_s = times_.opens_s / 2 * count / level_.amount();
  } else if (replays_) {
    if (number < rows_.size()) t_s = rows_[number].t_s;
  } else if (shape_) {
    t_s = next_random_time();
  } else {
    const double rate = level_.amount();
    t_s = times_.opens_s + ((count + 0.5 - std::floor((rate * times_.opens_s) + 0.5)) / rate);
  }
  return t_s < times_.closes_s ? t_s : HUGE_VAL;
}

/// The gaps are scaled so that the window has exactly its share of requests. Below saturation,
/// energy per request goes with one over the rate, so a chance count would be another level.
double RequestSource::next_random_time() {
  while (left_in_stretch_ == 0) {
    if (stretches_begun_ == 2) return HUGE_VAL;
    const bool ramp = stretches_begun_++ == 0;
    const double seconds = ramp ? times_.opens_s : times_.window_s();
    last_s_ = ramp ? 0 : times_.opens_s;
    left_in_stretch_ = std::lround(level_.amount() * seconds);
    // Drawn twice, so that none need be kept.
    auto [random, gap] = std::pair(random_, gap_);
    double total = 1e-300;
    for (long i = 0; i <= left_in_stretch_; ++i) total += gap(random);
    scale_ = (seconds - 1e-6) / total;
  }
  last_s_ += scale_ * gap_(random_);
  if (--left_in_stretch_ == 0) gap_(random_);
  return last_s_;
}

const WorkloadRow& RequestSource::next_request() {
  return rows_.empty() ? usual_ : rows_[taken_++ % rows_.size()];
}

std::string make_prompt(const WorkloadRow& row, bool of_bytes) {
  if (of_bytes) return fresh_letters(row.prompt_tokens);
  return row.text.empty() ? fresh_prompt(row.prompt_tokens) : fresh_opening() + "\n" + row.text;
}

}  // namespace ecocompute
