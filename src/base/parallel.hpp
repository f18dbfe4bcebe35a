// Independent pieces of work, spread over the cores that this process may use.
#pragma once

#include <cstddef>
#include <functional>

namespace ecocompute {

/// Calls `work` once for each index below `count`, in any order, and returns when all are done. It
/// starts a further thread only for every `worth_a_thread` pieces. What `work` throws is thrown on.
void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& work,
                     std::size_t worth_a_thread = 2);

}  // namespace ecocompute
