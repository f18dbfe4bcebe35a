// The answers that an Advisor gives. They own all their data, so they may outlive it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "advice/question.hpp"
#include "base/units.hpp"
#include "catalog/fits.hpp"
#include "evidence/evidence.hpp"
#include "model/measurement.hpp"
#include "model/verdict.hpp"

namespace ecocompute {

enum class Basis { measured, interpolated, predicted, none };

constexpr const char* name_of(Basis basis) {
  if (basis == Basis::measured) return "measured";
  if (basis == Basis::interpolated) return "interpolated";
  return basis == Basis::predicted ? "predicted" : "none";
}

/// Sentences to show beside an answer's figures. It converts from and to its text.
struct Note {
  Note(std::string sentences) : text(std::move(sentences)) {}
  Note(const char* sentences) : text(sentences) {}
  operator const std::string&() const { return text; }

  std::string text;
  /// Only a note that changes the answer's meaning has this. It is the least that must be said of
  /// it where room is short.
  std::string brief;
  /// Whether it only gives background, which a short answer leaves out.
  bool is_background = false;

  bool operator==(const Note&) const = default;
};

inline const std::string& format_as(const Note& note) { return note.text; }

/// A note that changes the answer's meaning. Without a `brief`, all of it must be said.
inline Note essential_note(std::string text, std::string brief = {}) {
  Note note(std::move(text));
  note.brief = brief.empty() ? note.text : std::move(brief);
  return note;
}

inline Note background_note(std::string text) {
  Note note(std::move(text));
  note.is_background = true;
  return note;
}

/// The energy and the speed of one precision, as absolute figures.
struct Figures {
  std::optional<Joules> joules_per_token;
  /// The throughput, summed over all the sequences of the batch.
  std::optional<double> tokens_per_s;

  std::optional<double> watts() const {
    if (!joules_per_token || !tokens_per_s) return std::nullopt;
    return joules_per_token->value() * *tokens_per_s;
  }
};

/// Copies of a server that share the requests between them.
struct Replicas {
  double count = 1;
  /// The cards of each.
  int cards = 1;
};

/// What it would take to lose less quality than a ranking's pick does.
struct NextBetter {
  Precision precision;
  Engine engine;
  /// The change in energy against the pick. It is absent if that format does not run.
  std::optional<double> energy_percent;
  Memory memory;
};

/// What a lower power limit would do to a ranking's pick.
struct LowerPowerLimit {
  double watts = 0;
  double energy_percent = 0;
  double speed_percent = 0;
  /// The next format down, which saves less. It is empty if there is none.
  Precision next_down;
};

/// The answer to one Question about one precision. With the basis `none`, only the memory and the
/// quality may be known. A question about 16 bits has no change in energy, since that is the
/// baseline.
struct Advice {
  /// The question that was answered, with the engine and the precision filled in.
  Question question;
  /// The software stack that the interval holds for. It is empty if the interval allows for any.
  std::string stack_id;

  Basis basis = Basis::none;
  std::optional<double> delta_percent;
  /// Where the asker's own measurement should land 95 times in 100.
  std::optional<Interval> confidence_interval;
  /// How many runs a measured change in energy is the mean of.
  std::optional<int> n;
  /// The figures of the asked precision and of its baseline. They are measured if the basis is
  /// `measured` and the rows have them, and modelled otherwise.
  Figures quantized;
  Figures baseline;
  /// The model size, in billions of parameters, above which quantizing saved energy. With several
  /// stacks, it is the size above which all of them saved.
  std::optional<double> crossover_threshold_b;

  std::optional<double> perplexity_delta_percent;
  /// The model that the change in perplexity was measured on.
  std::string perplexity_model;
  /// Whether that model only stands in for a size, or for a name that leaves the fine-tune open.
  /// Its perplexity can meet the asker's own limit, but the default ceiling does not apply to it.
  bool perplexity_is_of_another_model = false;
  /// The divergence from 16 bits, if it was measured exactly on this very model, on any card.
  std::optional<Divergence> divergence;
  /// The user's own prompts on this very model against 16 bits, on any card, if their accuracy is
  /// known. Their energy is that card's, and says nothing of the asked one.
  std::optional<Answers> answers;
  Memory memory;
  Memory baseline_memory;

  /// The host's power at which the sign of the change turns. It is absent if the sign never turns,
  /// or if the answer lacks an energy or a speed.
  std::optional<double> break_even_host_watts;
  /// The figures with the host's power added, if the question gives it.
  std::optional<WallFigures> wall;
  /// The recommendation and the gate.
  Decision decision;

  /// The measured comparisons nearest to the question, stack by stack and the user's own first.
  std::vector<Measurement> evidence;
  /// How many more comparisons were left out of `evidence` to keep it readable.
  std::size_t evidence_left_out = 0;
  std::vector<Note> notes;

  /// The 95% intervals of the two figures in `quantized`.
  std::optional<Interval> joules_per_token_interval;
  std::optional<Interval> tokens_per_s_interval;
  /// What takes the most time: "memory", "compute" or "host". It is empty if that is unknown.
  std::string limited_by;
  /// Why the energy changes as it does, as a clause.
  std::string reason;
  std::optional<QualityLoss> typical_quality_loss;
  /// Why the card or the engine cannot run this format, as a clause.
  std::optional<std::string> cannot_run;
  /// The nearest measurements that have no comparison with a baseline, the user's own first.
  std::vector<Measurement> measurements;
  /// How many sequences run at once, by the physical model.
  std::optional<double> concurrency;
  /// One sequence's speeds of writing its output and of reading its prompt, and the wait for its
  /// first token.
  std::optional<double> decode_tokens_per_s;
  std::optional<double> prompt_tokens_per_s;
  std::optional<double> ttft_ms;
  /// Whether this is the entry of a ranking to use.
  bool pick = false;
  /// Only the pick has these. The limit is given where it saves more than the next format down.
  std::optional<NextBetter> next_better;
  std::optional<LowerPowerLimit> lower_power_limit;
  /// Whether the user's own runs of this model, on this card and workload, give the figures.
  bool is_own_measurement = false;
  /// Whether requests arrive faster than it, or its baseline, can serve them.
  bool saturated = false;
  bool baseline_is_saturated = false;
  /// If they do, the replicas of this format on such cards that would keep up.
  std::optional<Replicas> replicas;
  /// Whether the saving on the card, and that at the wall, vanish without single pairs, doubted
  /// runs and speeds alone.
  bool card_saving_is_unproven = false;
  bool wall_saving_is_unproven = false;
  /// What locks the gate though the figures here may not show it, as a clause.
  std::optional<std::string> objection;
  /// Where a speed was modelled, the half-width of the 95% interval of the logarithm of the ratio
  /// of the two speeds. It is 0 if both were measured.
  double modelled_speed_half_width = 0;

  /// Whether it is what the other formats are compared with.
  bool is_baseline() const {
    return question.precision.is_16_bit() || question.precision == question.baseline;
  }
  /// Whether the format, and its baseline, can be used at all. If not, their figures are only what
  /// they would be with more memory.
  bool runs() const { return !cannot_run && (memory.runs() || was_seen_to_run()); }
  bool baseline_runs() const { return baseline_memory.runs() || was_seen_to_run(); }
  bool was_seen_to_run() const { return basis == Basis::measured && !question.leaves_less_room(); }
};

/// The answers about one model on one card. The pick, if there is one, comes first.
using Ranking = std::vector<Advice>;

struct CurvePoint {
  double params_b = 0;
  double delta_percent = 0;
  int n = 0;
};

enum class CurveShape { crosses, always_costs, always_saves, ends_in_cost, one_size };

const char* name_of(CurveShape shape);

/// The size at which quantizing turns from a cost into a saving, on one card and stack.
struct Crossover {
  std::string gpu_model;
  std::string engine;
  std::string stack_id;
  std::string precision;
  int batch_size = 1;
  /// The measured changes in energy, from the smallest model to the largest.
  std::vector<CurvePoint> points;
  CurveShape shape = CurveShape::one_size;
  int sign_changes = 0;
  /// The size in billions of parameters. It is present only if the shape is `crosses`.
  std::optional<double> threshold_b;
  /// The sizes around the threshold at which advice cannot tell a saving from a cost. The interval
  /// stays within the measured sizes.
  std::optional<Interval> interval;
  /// The lengths and the number of cards, as text, where they are not the usual ones.
  std::string conditions;
  /// Whether the measurements that have no doubt do not show this shape by themselves.
  bool doubtful = false;
};

}  // namespace ecocompute
