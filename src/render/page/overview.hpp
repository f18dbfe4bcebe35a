// The parts of the HTML page that set several sessions side by side: an overview of up to
// thousands, and the change between two sessions of one plan.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file/files.hpp"
#include "derive/session_change.hpp"
#include "model/session.hpp"
#include "render/page/layout.hpp"
#include "render/page/result_charts.hpp"

namespace ecocompute::page {

struct SavedSession {
  fs::path folder;
  Session session;
};

class Overview {
 public:
  /// `sessions` must outlive this.
  explicit Overview(const std::vector<SavedSession>& sessions);

  /// What sets each session apart from the others, in their order.
  const std::vector<std::string>& names() const { return names_; }
  const NamedResults& energy() const { return energy_; }

  Markup answer() const;
  Blocks changes() const;
  /// A table of the distinct combinations of hardware and software, with a count of sessions each.
  Blocks environments() const;
  Blocks warnings() const;

 private:
  Blocks all_results() const;

  const std::vector<SavedSession>& sessions_;
  std::vector<std::string> names_;
  /// What all the sessions have in common, such as their model and card.
  std::string shared_;
  NamedResults energy_;
  NamedResults time_;
  /// How many of the arms that save energy lose too much quality to be used.
  int savings_ruled_out_ = 0;
};

// Two sessions of one plan, as `compare` judges them.

struct PlanChange {
  SessionChange change;
  /// The names of the two sessions' folders.
  std::string before;
  std::string after;
};

/// The change from the earlier session to the later one, if there are exactly two and they share a
/// plan. Their start times give the order, since a shell's glob lists "after" before "before".
std::optional<PlanChange> find_plan_change(const std::vector<SavedSession>& sessions);

/// The headline at the top of the page, and the section with the chart and the table behind it.
Blocks change_blocks(const PlanChange& compared);

}  // namespace ecocompute::page
