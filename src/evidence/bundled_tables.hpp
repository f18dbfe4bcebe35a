// The tables of measurements that are built into the binary, and readers for folders with the same
// tables. See docs/evidence.md. The published comparisons come first: sessions.csv holds their
// conditions, and observations.csv their figures.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file/files.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// The published comparisons that are built into the binary, including superseded rows.
const std::vector<Measurement>& bundled_comparisons();

/// Reads comparisons from sessions.csv and observations.csv in `folder`. Rows whose basis is not
/// "measured" are left out.
std::vector<Measurement> read_published(const fs::path& folder);

// measurements.csv holds other authors' measurements, most of them without a baseline.

/// A repository whose figures are bundled.
struct DataSource {
  /// "OWNER/NAME" on GitHub.
  std::string name;
  /// Empty if unknown.
  std::string commit;
  std::string licence;
  std::string about;

  std::string credit() const { return "github.com/" + name; }
};

const std::vector<DataSource>& data_sources();

/// Whether `credit` names one of the repositories whose measurements are bundled.
bool is_bundled_source(std::string_view credit);

/// Chooses rows by their engine, card and precision, which are spelt as in the table.
using RowFilter =
    std::function<bool(std::string_view engine, std::string_view card, std::string_view precision)>;

/// The rows of the bundled measurements.csv that `wanted` accepts, or all of them without a filter.
/// Parsing every row takes too long for one answer, so advice asks only for those that it needs.
std::vector<Measurement> bundled_measurements(const RowFilter& wanted = {});

/// Reads a file with the same columns as the bundled measurements.csv.
std::vector<Measurement> read_measurement_table(const fs::path& file);

}  // namespace ecocompute
