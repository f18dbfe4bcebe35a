// Other authors' measurements, most of them without a baseline. See docs/evidence.md.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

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

/// Whether the bundled table has the measurements of whoever is credited so.
bool is_bundled_source(std::string_view credit);

/// As the table writes them.
using RowFilter =
    std::function<bool(std::string_view engine, std::string_view card, std::string_view precision)>;

/// Reading them all takes longer than an answer may, so advice names those that it needs.
std::vector<record::Measurement> bundled_measurements(const RowFilter& wanted = {});

/// From a file of the same layout.
std::vector<record::Measurement> read_measurement_table(const fs::path& file);

}  // namespace ecocompute
