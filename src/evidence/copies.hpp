// Recognizes copies of one measurement, which may reach us as a session, as its reports, in a table
// or as a published row.
#pragma once

#include <cstddef>
#include <optional>
#include <unordered_map>
#include <vector>

#include "catalog/name_cache.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// The figure that copies are looked up by: the energy per token, or the speed for a row that has
/// no energy.
double main_figure(const Measurement& row);
/// The most by which the main figures of two copies differ.
inline constexpr double kCopyTolerance = 6e-5;

/// Whether the comparison `row` is a bundled row, or one of the runs that one is the mean of.
bool repeats_bundled(const Measurement& row, NameCache& names);

/// Fills in the fields that `kept` lacks from `copy`, and adds all of the copy's flags.
void fill_from_copy(Measurement& kept, const Measurement& copy);

/// Finds copies, which have the same figures and nothing that tells them apart. The time for a
/// look-up does not grow with the number of rows, even if all have the same energy.
class CopyIndex {
 public:
  void reserve(std::size_t expected_rows) { by_key_.reserve(2 * expected_rows); }

  /// `row` must outlive the index. Rows are numbered from 0.
  void add(const Measurement& row);
  /// The number of a row that `row` is a copy of.
  std::optional<std::size_t> find(const Measurement& row);

 private:
  std::size_t exact_key(const Measurement& row, std::size_t near_key);

  NameCache names_;
  std::vector<const Measurement*> rows_;
  std::unordered_map<std::size_t, std::vector<std::size_t>> by_key_;
};

}  // namespace ecocompute
