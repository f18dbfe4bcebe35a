#include "base/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace ecocompute {
namespace {

/// This also bounds the memory, as each thread may hold a document of the largest size.
constexpr std::size_t kMostParallelThreads = 8;

std::size_t allowed_cores() {
  cpu_set_t allowed;
  return ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work,
                     std::size_t worth_a_thread) {
  std::atomic<std::size_t> next = 0;
  const auto take_pieces = [&] {
    for (std::size_t index = next++; index < count; index = next++) work(index);
  };
  std::vector<std::future<void>> others(
      std::min({allowed_cores() - 1, kMostParallelThreads - 1, count / worth_a_thread}));
  for (auto& other : others) other = std::async(std::launch::async, take_pieces);
  take_pieces();
  for (auto& other : others) other.get();
}

}  // namespace ecocompute
