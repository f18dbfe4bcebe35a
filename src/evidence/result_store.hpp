// Reads the user's results, which lie in one SQLite file that many processes may write. See
// docs/library.md. Reading throws if the store is damaged or from a newer version, and makes no
// file where there is none.
#pragma once

#include <filesystem>
#include <functional>

#include "record/measurement.hpp"

namespace ecocompute {

/// In the data folder, which ECOCOMPUTE_HOME moves.
std::filesystem::path default_store_path();

/// In the order that they were added, a few at a time. Writers are not held up while `take` runs.
void for_each_stored(const std::filesystem::path& path,
                     const std::function<void(record::Measurement&&)>& take);

}  // namespace ecocompute
