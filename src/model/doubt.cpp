#include "model/doubt.hpp"

#include <algorithm>

namespace ecocompute {

std::vector<std::string> doubts_among(const std::vector<std::string>& flags) {
  std::vector<std::string> doubts;
  for (const FlagMeaning& flag : kFlagMeanings) {
    if (flag.weight < 1 && std::ranges::find(flags, flag.name) != flags.end())
      doubts.emplace_back(flag.name);
  }
  return doubts;
}

double least_flag_weight(const std::vector<std::string>& flags) {
  double weight = 1;
  for (const std::string& name : flags) {
    if (const FlagMeaning* flag = find_flag(name)) weight = std::min(weight, flag->weight);
  }
  return weight;
}

bool may_inform_advice(const std::vector<std::string>& flags) {
  return std::ranges::none_of(flags, [](const std::string& name) {
    const FlagMeaning* flag = find_flag(name);
    return flag != nullptr && flag->not_in_advice;
  });
}

}  // namespace ecocompute
