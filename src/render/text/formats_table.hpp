// The table of formats in an answer of `advise` or `gate`, and the tables of its details.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

/// What marks the pick's row.
inline constexpr const char* kPickMark = "<- use this";
/// What follows the gigabytes that a row offloads.
inline constexpr const char* kOffloadedMark = " GB on the CPU";

/// Which figures a table of formats gives.
struct FormatColumns {
  /// The headings of the columns of words that come before the format.
  std::vector<std::string> names;
  /// One sequence's speed of decoding, and the tokens a second of all sequences with their prompts.
  bool decode_speed = true;
  bool throughput = false;
  /// The change in energy is against this entry if it is given, and else against the baseline.
  bool change = true;
  const Advice* against = nullptr;
  /// The day's totals then take the place of the energy of a token.
  bool daily_totals = false;
  bool marks_pick = true;
};

/// A table with no rows yet. `question` is that of any of its entries.
ScreenTable formats_table(const Question& question, const FormatColumns& columns);
/// `names` has a cell for each of the columns' names.
ScreenRow format_row(const Advice& entry, const FormatColumns& columns, TableRow names = {});

/// Why the entry cannot be the pick, in a few words; empty if nothing speaks against it.
std::string obstacle_words(const Advice& entry);

/// Adds tables of the memory's parts, the intervals, the speeds and the day's totals.
void add_format_details(Screen& screen, std::span<const Advice> entries);

}  // namespace ecocompute
