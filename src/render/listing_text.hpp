// Measurements as a table for the terminal, in constant memory.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "record/measurement.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// What qualifies a figure: its doubts, its baseline, what else differs.
std::string remarks_on(const record::Measurement& row);

/// Both calls return what is ready to print. A long listing is a series of tables.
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
