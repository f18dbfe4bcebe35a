// What to use and why, as plain sentences. The terminal, REST, MCP and the served page all give
// these.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "advice/advice.hpp"

namespace ecocompute {

/// The entries of one engine, which stand together in a ranking with their best first.
using EngineGroup = std::span<const Advice>;

std::vector<EngineGroup> groups_by_engine(const Ranking& ranking);

/// The pick with both its sides, or why there is none.
std::string ranking_verdict(const Ranking& ranking);

/// The same for one ranking. Of several it names each one's pick, and says what cannot be compared.
std::string rankings_verdict(const std::vector<Ranking>& rankings);

/// Where one replica keeps up in no format, the acceptable entry whose fleet has the fewest cards.
/// It is null if the ranking has a pick or no such entry.
const Advice* smallest_fleet(const Ranking& ranking);

/// What the next better quality would cost, and what a lower power limit would save. Each is empty
/// if the pick has no such alternative.
std::string next_better_sentence(const Advice& pick);
std::string power_limit_sentence(const Advice& pick);
/// Those of the two that are not empty, and how the limit compares with the next smaller format.
std::vector<std::string> alternative_sentences(const Advice& pick);

/// Names the model and the card of each ranking, as far as they differ between the rankings.
class RankingNames {
 public:
  explicit RankingNames(const std::vector<Ranking>& rankings);

  bool models_differ() const { return models_differ_; }
  bool cards_differ() const { return cards_differ_; }
  std::string model(const Question& of) const;
  std::string card(const Question& of) const;
  std::string both(const Question& of) const;

 private:
  bool models_differ_ = false;
  bool cards_differ_ = false;
  /// Whether the short names are enough to tell them apart.
  bool short_names_differ_ = false;
  bool card_names_differ_ = false;
};

}  // namespace ecocompute
