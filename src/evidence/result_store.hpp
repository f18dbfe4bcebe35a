// Reads the user's results, which lie in one SQLite file that many processes may write. See
// docs/library.md. Reading throws if the store is damaged or from a newer version, and makes no
// file where there is none.
#pragma once

#include <filesystem>
#include <functional>

#include "model/measurement.hpp"

namespace ecocompute {

/// The store's file in the user's data folder. ECOCOMPUTE_HOME chooses another folder.
std::filesystem::path default_store_path();

/// Passes each stored row to `take`, in the order that they were added. Rows are read a few at a
/// time, so writers are not held up while `take` runs.
void for_each_stored(const std::filesystem::path& path,
                     const std::function<void(Measurement&&)>& take);

}  // namespace ecocompute
