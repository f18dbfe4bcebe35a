#include "protocol/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace ecocompute {
namespace {

/// std::shuffle differs between standard libraries, and a seed must mean one order everywhere.
template <typename T>
std::vector<T> shuffled(std::vector<T> items, std::mt19937& random) {
  for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[random() % i]);
  return items;
}

std::mt19937 generator(std::uint32_t seed, std::uint32_t purpose, std::size_t index) {
  std::seed_seq seeds{seed, purpose, static_cast<std::uint32_t>(index)};
  return std::mt19937(seeds);
}

/// 0, 1, n-1, 2, n-2, ...: the first row of a Williams square, which for an even n also has each
/// arm follow each other arm once.
std::size_t williams_offset(std::size_t position, std::size_t count) {
  return position % 2 == 1 ? (position + 1) / 2 : count - position / 2;
}

}  // namespace

std::vector<Slot> schedule_repeat(const Plan& plan, int repeat) {
  const std::size_t count = plan.arms.size();
  const auto index = static_cast<std::size_t>(repeat - 1);
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);

  std::mt19937 for_block = generator(plan.seed, 0, index / count);
  const std::vector<std::size_t> arms = shuffled(numbers, for_block);
  const std::size_t row = shuffled(numbers, for_block)[index % count];

  std::mt19937 for_lengths = generator(plan.seed, 1, index);
  std::vector<Slot> slots;
  for (std::size_t position = 0; position < count; ++position) {
    const std::size_t arm = arms[(row + williams_offset(position, count)) % count];
    std::vector<Slot> own;
    for (const int length : plan.output_lengths()) own.push_back({arm, length});
    for (const int prompt_length : plan.other_prompt_lengths()) {
      own.push_back({arm, std::ranges::min(plan.output_lengths()), prompt_length});
    }
    for (const Slot& slot : shuffled(own, for_lengths)) slots.push_back(slot);
  }
  return slots;
}

}  // namespace ecocompute
