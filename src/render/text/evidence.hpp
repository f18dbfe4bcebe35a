// Published and stored measurements as text for the terminal: the rows behind a piece of advice,
// the model sizes at which quantizing begins to save (crossovers), and the output of `list`.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "advice/crossover.hpp"
#include "model/measurement.hpp"
#include "model/session.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// Where a row comes from: that the user measured or imported it, or else its DOI or its credit.
std::string source_label(const Measurement& row);

/// The rows as an indented table, under a heading for each card and software stack. Rows that share
/// a heading must be next to each other in `rows`.
std::string evidence_by_stack(const std::vector<Measurement>& rows);

std::string crossovers_text(const std::vector<Crossover>& crossovers);

// Measurements as a table for the terminal, in constant memory.

/// What a reader should know about a row's figures: doubts about how it was measured, a baseline
/// that is not 16-bit, and anything besides the precision that differs from the baseline.
std::string remarks_on(const Measurement& row);

/// Formats rows one at a time. add() and finish() each return the text that is ready to print,
/// which may be empty. A long listing becomes a series of tables, so that no row is held for long.
class ListingText {
 public:
  std::string add(const Measurement& row);
  std::string finish();

 private:
  std::string take_table();

  std::vector<TableRow> cells_;
  std::size_t own_ = 0;
  std::size_t published_ = 0;
};

}  // namespace ecocompute
