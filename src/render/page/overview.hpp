// The parts of the HTML page that set several sessions side by side: an overview of up to
// thousands, and the change between two sessions of one plan.
#pragma once

#include <string>
#include <vector>

#include "core/session.hpp"
#include "io/files.hpp"
#include "render/page/layout.hpp"
#include "render/page/result_marks.hpp"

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
};

}  // namespace ecocompute::page
