// One measurement reaches us in many forms: a session, its reports, a table, a published row.
#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "catalog/name_cache.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// The energy, or without one the speed: what copies are looked up by.
double main_figure(const record::Measurement& row);
/// The most by which the main figures of two copies differ.
inline constexpr double kCopiesLieWithin = 6e-5;

/// Whether the comparison `row` is a bundled row, or one of the runs that one is the mean of.
bool repeats_bundled(const record::Measurement& row, NameCache& names);

/// Adds what `kept` lacks, and every doubt.
void absorb(record::Measurement& kept, const record::Measurement& copy);

/// Finds copies, which have the same figures and nothing that tells them apart. The time for one
/// does not grow with the rows, even where all have one energy.
class CopyIndex {
 public:
  void reserve(std::size_t expected_rows) { by_key_.reserve(2 * expected_rows); }

  /// `row` must outlive the index. Rows are numbered from 0.
  void add(const record::Measurement& row);
  /// The number of a row that `row` is a copy of.
  std::optional<std::size_t> find(const record::Measurement& row);

 private:
  std::size_t exact_key(const record::Measurement& row, std::size_t near_key);

  NameCache names_;
  std::vector<const record::Measurement*> rows_;
  std::unordered_map<std::size_t, std::vector<std::size_t>> by_key_;
};

}  // namespace ecocompute
