#include "core/plan.hpp"

#include <algorithm>

namespace ecocompute {

std::vector<LoadLevel> Plan::load_levels() const {
  std::vector<LoadLevel> levels;
  for (const double rate : rates) levels.push_back({.rate = rate});
  for (const int concurrency : concurrencies) levels.push_back({.concurrency = concurrency});
  return levels;
}

double Plan::ramp_s() const { return std::max(1.0, duration / 4); }

std::vector<int> Plan::other_prompt_lengths() const {
  std::vector<int> others = prompt_lengths;
  std::erase(others, prompt_tokens);
  return others;
}

std::size_t Plan::runs_per_arm() const {
  // A trace's own rate is unknown until its file is read.
  if (under_load()) return std::max<std::size_t>(1, rates.size() + concurrencies.size());
  return output_lengths().size() + other_prompt_lengths().size();
}

}  // namespace ecocompute
