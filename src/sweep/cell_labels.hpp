// Names a plan's cells for people, by the settings that tell them apart. A cell's own name, with
// its digest, is for folders and scripts.
#pragma once

#include <string>
#include <vector>

#include "sweep/plan_file.hpp"

namespace ecocompute {

class CellLabels {
 public:
  /// `without_formats` leaves out the key `precision`, for a table that has a row for each.
  explicit CellLabels(const SweepPlan& plan, bool without_formats = false);

  /// The keys as the plan spells them, and then "session" if the plan is run several times. A key
  /// that only follows the earlier ones, as a model's size follows its name, is left out.
  std::vector<std::string> headings() const;
  std::vector<std::string> values(const Cell& cell) const;
  /// "Qwen2-7B, batch_size=8", or the cell's name if nothing varies.
  std::string title(const Cell& cell) const;

 private:
  std::string value(const Cell& cell, const std::string& flag) const;

  std::vector<std::string> flags_;
  bool has_sessions_ = false;
  /// Whether the last part of each model's name is enough to tell it from the others.
  bool shortens_models_ = false;
};

}  // namespace ecocompute
