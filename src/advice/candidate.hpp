// One configuration that the optimizer tries: a precision, a batch size and a context length, with
// the energy, speed and memory that it would have.
#pragma once

#include <optional>
#include <string>

#include "advice/advice.hpp"
#include "advice/estimator_terms.hpp"
#include "model/decision.hpp"
#include "model/wall.hpp"

namespace ecocompute {

/// Its figures are rounded as they are shown, so that one of them can be given back as a limit.
struct Candidate {
  std::string precision;
  int batch_size = 1;
  /// The tokens that each sequence has room for.
  int context = 0;

  Joules joules_per_token;
  std::optional<Interval> joules_interval;
  Basis energy_basis = Basis::predicted;
  /// The change in energy against the baseline at the same batch size and context.
  double delta_percent = 0;
  /// These three are absent for the baseline.
  std::optional<Basis> delta_basis;
  std::optional<Interval> confidence_interval;
  std::optional<Decision> decision;
  /// All that bears on the pick, but for the costs and the search's limits.
  Contender contender;
  Confidence confidence = Confidence::low;

  /// The time between two tokens of one sequence.
  double latency_ms = 0;
  /// The throughput, summed over all the sequences of the batch.
  double tokens_per_s = 0;
  /// What takes most of a step: "memory", "compute" or "host". It is empty if that is unknown.
  std::string limited_by;
  /// The memory that it needs, in units of 10^9 bytes.
  double vram_gb = 0;
  /// Absent if the card's memory is unknown.
  std::optional<bool> fits;
  /// If it does not run, its energy and speed are what they would be with more memory, and no text
  /// shows them.
  bool runs = true;
  /// If the baseline does not, no text shows a change against it.
  bool baseline_runs = true;
  /// The batch size that was asked for. With a request rate it is only a cap, and `batch_size` is
  /// how many sequences run at once.
  int asked_batch = 1;

  std::optional<double> break_even_host_watts;
  /// The figures with the host's power added, if the question gives that power.
  std::optional<WallFigures> wall;

  /// The energy that a search minimizes.
  Joules deciding_joules() const { return wall ? wall->joules_per_token : joules_per_token; }
};

/// The advice's own figures, with its memory for the question's context. Nothing if the energy, the
/// speed or the size of the weights is unknown, or if it cannot keep up with the rate.
std::optional<Candidate> make_candidate(const Advice& advice);

/// "NF4 at batch 8, context 2048".
std::string candidate_name(const Candidate& candidate);

/// The candidate's name, followed by its figures and whether they were measured.
std::string candidate_summary(const Candidate& candidate);

}  // namespace ecocompute
