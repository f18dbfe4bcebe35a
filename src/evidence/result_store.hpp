// The user's results, in one SQLite file that many processes may write. See docs/evidence.md.
// Every function throws unreadable_input if the store is damaged or from a newer version, and only
// store_measurements makes a file where there is none.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "evidence/observation.hpp"
#include "io/files.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// In the data folder, which ECOCOMPUTE_HOME moves.
fs::path default_store_path();
/// `chosen`, or else the default.
fs::path store_path(const std::optional<fs::path>& chosen);

/// In the order that they were added, a few at a time. Writers are not held up while `take` runs.
void for_each_stored(const fs::path& path, const std::function<void(record::Measurement&&)>& take);

/// Those that compare energy.
std::vector<Observation> read_store(const fs::path& path);

/// One row for each card, engine and precision in the store.
std::vector<record::Measurement> stored_setups(const fs::path& path);

/// Adds all of `rows` that are new, or none if anything fails, and returns how many that was. A
/// copy of a stored row adds what that lacks.
std::size_t store_measurements(const fs::path& path, std::vector<record::Measurement> rows);

/// How many rows first came from this file, by its absolute path.
std::size_t count_stored_from(const fs::path& path, const std::string& file);

struct Forgetting {
  /// Absolute: rows that came from this file, or from below this folder.
  std::string file;
  std::string session_id;
  /// What the file holds now. It finds rows whose own file was not recorded, or is gone.
  std::vector<record::Measurement> content;
};

/// Returns how many rows it removed.
std::size_t forget_stored(const fs::path& path, const Forgetting& what);

}  // namespace ecocompute
