#include "model/plan.hpp"

#include <algorithm>

#include "base/setting_error.hpp"
#include "base/text.hpp"

namespace ecocompute {

std::vector<LoadLevel> Plan::load_levels() const {
  std::vector<LoadLevel> levels;
  for (const double rate : rates) levels.push_back({.rate = rate});
  for (const int concurrency : concurrencies) levels.push_back({.concurrency = concurrency});
  return levels;
}

std::vector<LoadLevel> Plan::levels() const {
  std::vector<LoadLevel> all = load_levels();
  if (all.empty()) all.emplace_back();
  return all;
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

std::optional<double> shape_of_arrivals(const std::string& arrivals) {
  if (arrivals == "poisson") return 1;
  if (arrivals == "constant" || arrivals == "trace") return std::nullopt;
  const auto shape = arrivals.starts_with("gamma:") ? parse_number(arrivals.substr(6)) : 0;
  if (shape >= 0.01 && shape <= 1000) return shape;
  throw setting_error({"--arrivals takes poisson, constant, gamma:K or trace, not '{}'", arrivals},
                      "K may be from 0.01 to 1000. A K of 1 is the same as poisson, and a lower "
                      "one gives burstier traffic.");
}

Engine arm_engine(const Plan& plan, const Arm& arm) {
  return engine_named(arm.option("engine").value_or(plan.engine));
}

}  // namespace ecocompute
