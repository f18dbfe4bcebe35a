// Picks a precision and a batch under limits. See docs/optimize.md.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "advice/candidate.hpp"
#include "advice/long_context.hpp"

namespace ecocompute {

enum class Objective { min_energy, min_latency, max_throughput, min_vram };

/// The names of the objectives, in the order of the enum.
const std::vector<std::string>& objective_names();

struct Limits {
  std::optional<double> max_latency_ms;
  /// In 10^9 bytes. If it is absent, a candidate must fit the cards.
  std::optional<double> max_vram_gb;
  std::optional<double> min_throughput;
};

struct Search {
  /// Its precision and batch are ignored.
  Question question;
  Objective objective = Objective::min_energy;
  Limits limits;
  /// Empty for the baseline and the engine's usual formats, without those that ruin a model.
  std::vector<std::string> precisions;
  std::vector<int> batches{1, 2, 4, 8, 16, 32};
  /// Empty to size memory as advice does by default.
  std::vector<int> contexts;
  /// It is false where `contexts` is only an interface's default.
  bool contexts_were_asked = true;
};

struct Optimization {
  /// With its engine filled in, and only the precisions that were scored.
  Search search;
  /// Those within the limits come first, the best leading; then the rest, the nearest miss leading.
  /// A format that loses too much quality is never within the limits.
  /// Empty if nothing could be scored.
  std::vector<Candidate> candidates;
  std::size_t feasible_count = 0;
  /// The next three best candidates within the limits, each of another precision or batch size.
  std::vector<Candidate> alternatives;
  /// The candidates within the limits that no other beats on both energy and latency, from the
  /// least energy up.
  std::vector<Candidate> pareto;
  /// For each precision that could not be scored, the reason.
  std::map<std::string, std::string> unscored;
  std::vector<Note> notes;
  /// The candidates within the limits that the evidence cannot tell apart from the best.
  std::vector<Candidate> tied;
  /// The memory of all the cards as they are sold, if that is known.
  std::optional<double> card_memory_gb;
  /// If no format both fits these cards and serves the question's rate, a sentence on the fleet
  /// that would.
  std::string fleet_hint;
};

/// Throws a usage error if the precisions belong to different engines.
Optimization optimize(Search search, const Advisor& advisor);

/// The cause of an optimization that has no candidate, as a clause.
std::string why_nothing_is_scored(const Optimization& optimization);

/// The choice in a sentence, or that nothing meets the limits. `first` describes the first
/// candidate, of which there is at least one.
std::string optimization_verdict(const Optimization& optimization, const std::string& first);

}  // namespace ecocompute
