// The output of `list`: measurements as tables for the terminal, in constant memory.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/measurement.hpp"
#include "render/table.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

/// Takes rows one at a time, and makes a table for each card, stack and session. What all rows of a
/// table share stands above it. add() and finish() each return the text that is ready to print,
/// which may be empty: no more than a thousand rows are held at a time.
class ListingText {
 public:
  explicit ListingText(const Terminal& terminal) : terminal_(terminal) {}

  std::string add(const Measurement& row);
  std::string finish();

 private:
  struct Group {
    std::string heading;
    std::string source;
    std::vector<TableRow> rows;
  };

  std::string take_tables();

  Terminal terminal_;
  /// In the order of their first rows. The map finds them by their heading and source.
  std::vector<Group> groups_;
  std::map<std::string, std::size_t> positions_;
  std::set<std::string> doubts_;
  std::size_t own_ = 0;
  std::size_t published_ = 0;
};

}  // namespace ecocompute
