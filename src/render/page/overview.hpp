// Several sessions side by side, up to thousands.
#pragma once

#include <string>
#include <vector>

#include "core/session.hpp"
#include "io/files.hpp"
#include "render/page/comparison.hpp"
#include "render/page/markup.hpp"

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
  const Comparisons& energy() const { return energy_; }

  Markup answer() const;
  Markup changes() const;
  /// Each distinct one, with how many sessions share it.
  Markup environments() const;
  Markup warnings() const;

 private:
  Markup all_results() const;

  const std::vector<SavedSession>& sessions_;
  std::vector<std::string> names_;
  /// What all have in common.
  std::string shared_;
  Comparisons energy_;
  Comparisons time_;
};

}  // namespace ecocompute::page
