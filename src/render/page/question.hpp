// The question that the page of evidence opens on, and the form that asks it. question.js shows the
// measurements that bear on it.
#pragma once

#include <cstddef>
#include <string>

#include "advice/advisor.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

struct CardAndModel {
  std::string card;
  std::string model;
};

/// The card is `local_card`, or else that of the user's newest measurement, or else the one with
/// the best published comparisons. The model is chosen likewise, on that card if possible.
CardAndModel opening_question(const Advisor& advisor, const std::string& local_card);

/// The page's header with the form, and the places for the answer. `left_out` is the number of the
/// user's rows that the page does not hold.
Blocks question_blocks(const CardAndModel& asked, bool asks_server, std::size_t left_out);

}  // namespace ecocompute::page
