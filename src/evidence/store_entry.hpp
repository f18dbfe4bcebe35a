// The store's SQLite file, and the entries in it. A stored row has an entry for each source that
// holds it, and is put together from them when it is read.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "record/measurement.hpp"

namespace ecocompute {

/// What one source says of one row.
struct StoreEntry {
  std::int64_t id = 0;
  std::int64_t row_id = 0;
  std::int64_t source_id = 0;
  /// Whether the source is the session itself, rather than a report or a table that repeats it.
  bool from_session = false;
  /// Whether this is a single run of an arm whose result over all runs is also stored.
  bool gives_way = false;
  record::Measurement measurement;
};

/// Splits `entries` into one span for each row. The entries of a row must be next to each other.
std::vector<std::span<StoreEntry>> split_into_rows(std::vector<StoreEntry>& entries);

/// Whether the row is a single run that is left out of the evidence, because the result of its
/// whole arm is stored.
bool is_hidden(std::span<const StoreEntry> row);

/// Merges the row's entries into the leading one, which takes the fields that it lacks and the
/// flags from the others, and returns its measurement.
record::Measurement& merge_entries(std::span<StoreEntry> row);

}  // namespace ecocompute
