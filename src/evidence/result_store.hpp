// Reads the user's results, which lie in one SQLite file that many processes may write. See
// docs/evidence.md. Every function throws unreadable_input if the store is damaged or from a newer
// version, and none makes a file where there is none.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "io/files.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// In the data folder, which ECOCOMPUTE_HOME moves.
fs::path default_store_path();

/// In the order that they were added, a few at a time. Writers are not held up while `take` runs.
void for_each_stored(const fs::path& path, const std::function<void(record::Measurement&&)>& take);

/// One row for each card, engine and precision in the store.
std::vector<record::Measurement> stored_setups(const fs::path& path);

}  // namespace ecocompute
