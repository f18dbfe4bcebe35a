#include "analysis/backlog.hpp"

#include <algorithm>
#include <cstdlib>

namespace ecocompute {

void Backlog::change(double t_s, int change) {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const double start_s = part_s_ * static_cast<double>(i);
    const double seconds = std::min(t_s, start_s + part_s_) - std::max(last_s_, start_s);
    if (seconds <= 0) continue;
    parts_.at(i).request_seconds += in_flight_ * seconds;
    occupancies_.at(in_flight_).seconds += seconds;
    emptied_late_ |= i > 0 && in_flight_ == 0;
  }
  last_s_ = std::max(last_s_, t_s);
  in_flight_ += change;
  if (in_flight_ >= std::ssize(occupancies_)) occupancies_.resize(in_flight_ + 1);
  if (t_s >= 0 && t_s < 3 * part_s_) (change > 0 ? arrivals_ : departures_) += std::abs(change);
}

void Backlog::add_tokens(double t_s, std::int64_t tokens) {
  if (t_s < 0 || t_s >= 3 * part_s_) return;
  const auto part = std::min<std::size_t>(2, static_cast<std::size_t>(t_s / part_s_));
  parts_.at(part).tokens += static_cast<double>(tokens);
  occupancies_.at(in_flight_).tokens += static_cast<double>(tokens);
}

bool Backlog::grew() const {
  Backlog whole = *this;
  whole.change(3 * part_s_, 0);
  const auto& [first, middle, last] = whole.parts_;
  const bool rose = first.request_seconds < middle.request_seconds &&
                    middle.request_seconds < last.request_seconds;
  const double growth = (last.request_seconds - first.request_seconds) / part_s_;
  const double least_growth = std::max(1.5, 0.02 * static_cast<double>(arrivals_));
  // A burst, or requests longer than the ramp, fill a server that has room too. But only one that
  // is full takes longer for each token, which by Little's law is request-seconds over tokens.
  const Part& early = first.request_seconds > 0 ? first : middle;
  const bool slowed = early.tokens == 0 || last.request_seconds * early.tokens >
                                               1.2 * early.request_seconds * last.tokens;
  // Whatever the cause, one that finishes this few has not shown that it keeps up.
  const bool swamped = 5 * departures_ < 2 * arrivals_;
  return rose && growth >= least_growth && (slowed || swamped) && !whole.emptied_late_;
}

std::optional<double> Backlog::crowded_tokens_per_s() const {
  struct Means {
    double in_flight = 0;
    double tokens_per_s = 0;
  };
  Backlog whole = *this;
  whole.change(3 * part_s_, 0);
  const auto means_above = [&](double least) {
    Means sums;
    double seconds = 1e-9;
    for (std::size_t count = 0; count < whole.occupancies_.size(); ++count) {
      if (static_cast<double>(count) <= least) continue;
      const Occupancy& occupancy = whole.occupancies_[count];
      seconds += occupancy.seconds;
      sums.in_flight += static_cast<double>(count) * occupancy.seconds;
      sums.tokens_per_s += occupancy.tokens;
    }
    return Means{sums.in_flight / seconds, sums.tokens_per_s / seconds};
  };
  const Means usual = means_above(-1);
  const Means crowded = means_above(usual.in_flight);
  // By Little's law, the time per token is the requests in flight over the tokens a second.
  const bool slowed =
      crowded.in_flight * usual.tokens_per_s > 1.08 * usual.in_flight * crowded.tokens_per_s;
  if (!slowed || crowded.in_flight < usual.in_flight + 1) return std::nullopt;
  return crowded.tokens_per_s;
}

}  // namespace ecocompute
