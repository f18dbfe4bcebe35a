// Measurements as a table for the terminal, in constant memory.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "record/measurement.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// What a reader should know about a row's figures: doubts about how it was measured, a baseline
/// that is not 16-bit, and anything besides the precision that differs from the baseline.
std::string remarks_on(const record::Measurement& row);

/// Formats rows one at a time. add() and finish() each return the text that is ready to print,
/// which may be empty. A long listing becomes a series of tables, so that no row is held for long.
class ListingText {
 public:
  std::string add(const record::Measurement& row);
  std::string finish();

 private:
  std::string take_table();

  std::vector<TableRow> cells_;
  std::size_t own_ = 0;
  std::size_t published_ = 0;
};

}  // namespace ecocompute
