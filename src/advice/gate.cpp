#include "advice/gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "advice/kernels.hpp"
#include "advice/modelled.hpp"
#include "advice/scope.hpp"
#include "advice/wall_energy.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

/// Wider than a measured answer's: 7.6 billion may be the model that a table calls 7.
constexpr double kSameConfiguration = 0.1;

/// At the wall, if the question gives the host's power and the row has both speeds.
double measured_change(const record::Measurement& row, const Question& question) {
  if (!question.host_watts || !row.tokens_per_s || !row.comparison.baseline_tokens_per_s) {
    return row.comparison.delta_percent.value();
  }
  return percent_change(
      with_host(*row.joules_per_token, 1 / *row.tokens_per_s, *question.host_watts) /
      with_host(*row.baseline_joules_per_token(), 1 / *row.comparison.baseline_tokens_per_s,
                *question.host_watts));
}

/// The row that measured the highest cost for this configuration.
const record::Measurement* measured_cost(const Question& question, bool engine_is_named,
                                         const EvidenceIndex& index) {
  Rows same;
  for (const Row& row : index.rows()) {
    if (row.setting.batch_size == question.batch_size && row.setting.band == band_of(question) &&
        row.setting.precision == question.precision &&
        is_asked_card(question.card, *row.setting.card) &&
        (!engine_is_named || row.seen->conditions.engine == question.engine)) {
      same.push_back(&row);
    }
  }
  // A name that means no measured stack rules none out.
  const auto unnamed = [&](const Row* row) {
    return !names_stack(question.stack, row->seen->conditions.stack_id,
                        row->seen->conditions.versions);
  };
  const bool narrowed = !question.stack.empty() && !std::ranges::all_of(same, unnamed);
  const record::Measurement* worst = nullptr;
  for (const Row* row : same) {
    if (measured_change(*row->seen, question) >
            (worst != nullptr ? measured_change(*worst, question) : 0) &&
        has_size(*row, question.params_b, kSameConfiguration) && !(narrowed && unnamed(row))) {
      worst = row->seen;
    }
  }
  return worst;
}

}  // namespace

std::optional<std::string> reason_to_lock(const Advice& advice, bool engine_is_named,
                                          const EvidenceIndex& index) {
  const Question& question = advice.question;
  if (advice.cannot_run) return advice.cannot_run;
  if (advice.basis == Basis::none) return "there is no evidence";
  if (!advice.delta_percent)
    return question.precision.is_16_bit() ? "it is not quantized"
                                          : "nothing is known of its energy";
  if (!deciding_delta_percent(advice)) return "its speed is unknown, and so is the host's energy";
  if (const EnergyVerdict verdict = deciding_verdict(advice); verdict != EnergyVerdict::saves) {
    return fmt::format("it {} energy{}", verdict == EnergyVerdict::costs ? "costs" : "may cost",
                       question.host_watts ? " at the wall" : "");
  }
  if (const record::Measurement* cost = question.is_batch_against_16_bits()
                                            ? measured_cost(question, engine_is_named, index)
                                            : nullptr) {
    return fmt::format(
        "it was measured to cost {:+.1f}%{} on the stack {}{}", measured_change(*cost, question),
        question.host_watts ? " at the wall" : "", cost->conditions.stack_id,
        question.stack.empty() ? "; name yours with " + question.spell_setting("stack") : "");
  }
  if (advice.memory.fits == false)
    return question.cards == 1 ? "the weights and the cache do not fit the card"
                               : "the weights and the cache do not fit the cards";
  if (question.precision.ruins_quality() && !question.max_perplexity_increase)
    return "it ruins most models";
  if (is_fixed_in_mxfp4(question, question.engine) && !question.baseline.is_16_bit() &&
      advice.basis != Basis::measured)
    return "this model's files keep their experts in MXFP4 whatever they are called";
  if (advice.saturated) return "it cannot keep up with that rate";
  if (within_quality_limit(advice.perplexity_delta_percent, question.max_perplexity_increase))
    return std::nullopt;
  if (!advice.perplexity_delta_percent)
    return "its perplexity was not measured, which fails your limit";
  return fmt::format("perplexity rises {:.1f}%, over your limit of {:g}%",
                     *advice.perplexity_delta_percent,
                     question.max_perplexity_increase.value_or(0));
}

}  // namespace ecocompute
