// One precision, batch and context, with what it would cost.
#pragma once

#include <optional>
#include <string>

#include "advice/advice.hpp"
#include "advice/estimator_terms.hpp"
#include "core/wall.hpp"

namespace ecocompute {

/// Its figures are rounded as they are shown, so that one of them can be given back as a limit.
struct Candidate {
  std::string precision;
  int batch_size = 1;
  /// The tokens that each sequence has room for.
  int context = 0;

  Joules joules_per_token;
  Basis energy_basis = Basis::predicted;
  /// Against the baseline at the same batch and context.
  double delta_percent = 0;
  /// These three are absent for the baseline.
  std::optional<Basis> delta_basis;
  std::optional<Interval> confidence_interval;
  std::optional<Decision> decision;
  std::optional<double> perplexity_delta_percent;
  Confidence confidence = Confidence::low;

  /// Between two tokens of one sequence.
  double latency_ms = 0;
  /// Over the whole batch.
  double tokens_per_s = 0;
  /// Whether reading memory takes at least half of a step.
  bool memory_bound = false;
  /// In 10^9 bytes.
  double vram_gb = 0;
  /// Absent if the card's memory is unknown.
  std::optional<bool> fits;
  /// Under arrivals, the cap that was asked for; `batch_size` is then how many run at once.
  int asked_batch = 1;

  std::optional<double> break_even_host_watts;
  /// Only where the question gives the host's power.
  std::optional<WallFigures> wall;

  /// The energy that a search minimizes.
  Joules deciding_joules() const { return wall ? wall->joules_per_token : joules_per_token; }
};

/// `baseline` holds the figures that every precision at this batch is scaled from, and
/// `advice` is about this one; for the baseline itself it has no delta. Nothing if the energy,
/// the speed or the size of the weights is unknown.
std::optional<Candidate> make_candidate(const Advice& advice, const Figures& baseline,
                                        Basis baseline_basis);

/// "NF4 at batch 8, context 2048".
std::string candidate_name(const Candidate& candidate);

/// That, with its figures and where they come from.
std::string candidate_summary(const Candidate& candidate);

}  // namespace ecocompute
