#include "advice/scope.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "advice/kernels.hpp"
#include "catalog/engine.hpp"
#include "core/text.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {
namespace {

bool any_row(const Regime& regime, const auto& wanted) {
  return std::ranges::any_of(regime.series(), [&](const Series& series) {
    return std::ranges::any_of(series.rows, wanted);
  });
}

bool is_own(const Series& series) {
  return std::ranges::any_of(series.rows, [](const Row& row) { return row.setting.own; });
}

bool is_named(const Question& question, const Series& series) {
  return names_stack(question.stack, series.stack_id, series.rows[0].seen->conditions.versions);
}

/// The group of the asked workload, unless it has nothing on the card and that of the usual
/// workload can stand in.
const Regime* nearest_regime(const Question& question, const EvidenceIndex& index, bool mixture) {
  RegimeKey wanted = regime_key(question.engine, question.precision, question.card, mixture);
  const Band asked = band_of(question);
  const Regime* nearest = nullptr;
  std::tuple<bool, bool, bool, bool, bool> best;
  for (const auto& [key, regime] : index.regimes()) {
    wanted.band = key.band;
    if (key != wanted) continue;
    const bool on_card = std::ranges::any_of(regime.series(), [&](const Series& series) {
      return is_asked_card(question.card, *series.card);
    });
    const std::tuple rank{regime.covers_batch(question.batch_size), key.band == asked && on_card,
                          key.band == Band(), key.band == asked, key.band.cards == asked.cards};
    if (nearest == nullptr || rank > best) std::tie(nearest, best) = std::pair(&regime, rank);
  }
  return nearest;
}

void note_other_workloads(const Question& question, Scope& scope) {
  const Row& any = scope.regime->series()[0].rows[0];
  const Band asked = band_of(question);
  scope.other_workload = any.setting.band != asked;
  if (scope.other_workload) {
    scope.notes.push_back(fmt::format(
        "Nobody has measured this on {} with a prompt of {} and {} new tokens. The "
        "figures rest on {}, and that can flip the sign.",
        question.cards == 1 ? "one such card" : fmt::format("{} such cards", question.cards),
        question.prompt_tokens, question.tokens,
        any.setting.band == Band() ? "short requests" : workload_text(any.seen->conditions)));
  }
}

void choose_regime(const Question& question, const EvidenceIndex& index, Scope& scope) {
  const auto regime_for = [&](bool mixture) { return nearest_regime(question, index, mixture); };
  const auto at_size = [&](const Row& row) { return has_size(row, question.params_b); };
  bool mixture = question.model.mixture_of_experts;
  if (const Regime* mixtures = regime_for(true); !mixture && mixtures != nullptr) {
    // The tables may know what the question does not say.
    const std::string& key = question.model.key;
    mixture = key.empty() ? regime_for(false) == nullptr && any_row(*mixtures, at_size)
                          : any_row(*mixtures,
                                    [&](const Row& row) { return row.setting.model->key == key; });
  }
  scope.model = mixture ? question.model.as_mixture() : question.model;
  scope.regime = regime_for(mixture);
  const std::string what = fmt::format("{} in {}", question.precision, question.engine);
  if (scope.regime == nullptr && regime_for(!mixture) != nullptr) {
    scope.notes.push_back(
        fmt::format("{} was measured only on {}, which say little about this one.", what,
                    mixture ? "dense models" : "mixtures of experts"));
  } else if (scope.regime == nullptr) {
    scope.notes.push_back(fmt::format("Nobody has measured {} on a card of this kind.", what));
  } else if (!scope.regime->covers_batch(question.batch_size)) {
    scope.notes.push_back(
        fmt::format("{} was measured only {} batch 1, and the batch can flip the sign.", what,
                    question.batch_size == 1 ? "above" : "at"));
    scope.regime = nullptr;
  }
}

/// The stack of the user's newest result on the card, of this precision if there is one.
std::string own_stack(const Question& question, const EvidenceIndex& index, Band band) {
  const Row* newest = nullptr;
  const auto fits = [&](const Row* row) {
    return row->setting.precision == question.precision && row->setting.band == band;
  };
  for (const Row* row : index.rows_on(question.card.id)) {
    if (!row->setting.own || row->seen->conditions.engine != question.engine) continue;
    if (newest == nullptr || (fits(row) == fits(newest) ? is_older(newest, row) : fits(row)))
      newest = row;
  }
  return newest == nullptr ? "" : newest->seen->conditions.stack_id;
}

/// Narrows `on_card` to the stacks that the question names, if any of those is on the card.
void choose_named_stack(const Question& question, const Regime& regime,
                        std::vector<const Series*>& on_card, Scope& scope) {
  std::vector<const Series*> named;
  for (const Series& series : regime.series()) {
    if (is_named(question, series)) named.push_back(&series);
  }
  const auto elsewhere = [&](const Series* series) {
    return !is_asked_card(question.card, *series->card);
  };
  if (!std::ranges::all_of(named, elsewhere)) {
    std::erase_if(named, elsewhere);
    on_card = named;
    // Versions that fit the user's own stack mean that one, whichever others they fit.
    const Row* newest = nullptr;
    for (const Series* series : named) {
      for (const Row& row : series->rows) {
        if (row.setting.own && (newest == nullptr || is_older(newest, &row))) newest = &row;
      }
    }
    std::erase_if(named, [&](const Series* series) {
      return newest != nullptr && series->stack_id != newest->setting.stack_id;
    });
  } else {
    scope.notes.push_back(
        fmt::format("Nobody has measured this on the stack '{}' with this card.", question.stack));
  }
  if (named.empty()) {
    scope.stack_id = question.stack;
  } else if (std::ranges::all_of(named, [&](const Series* series) {
               return series->stack_id == named[0]->stack_id;
             })) {
    scope.stack_id = named[0]->stack_id;
  } else {
    scope.notes.push_back(
        fmt::format("'{}' fits several stacks, so the interval allows for any.", question.stack));
  }
}

Rows rows_at(const Rows& curve, double params_b) {
  Rows rows;
  std::ranges::copy_if(curve, std::back_inserter(rows),
                       [&](const Row* row) { return has_size(*row, params_b); });
  return rows;
}

StackView view_of(const Series& series, const Rows& curve, const Model& model,
                  const Question& question, SameSize same_size) {
  StackView view{.series = &series};
  if (same_size == SameSize::stands_in) view.nearest = rows_at(curve, *model.params_b);
  view.direct = comparable_rows(view.nearest, model.key, question.prompt_tokens, question.tokens);
  const auto above = std::ranges::lower_bound(
      curve, *model.params_b, {}, [](const Row* row) { return row->setting.params_b(); });
  view.spans_size = !view.direct.empty();
  if (view.direct.empty()) {
    if (above != curve.begin())
      view.nearest = rows_at(curve, (*std::prev(above))->setting.params_b());
    if (above != curve.end()) {
      std::ranges::copy(rows_at(curve, (*above)->setting.params_b()),
                        std::back_inserter(view.nearest));
    }
    const auto below = [&](const Row* row) { return row->setting.params_b() < *model.params_b; };
    view.spans_size = std::ranges::any_of(view.nearest, [&](const Row* small) {
      return below(small) && std::ranges::any_of(view.nearest, [&](const Row* large) {
               return !below(large) && may_join(*small, *large);
             });
    });
  }
  // The user's own rows bear on every size.
  if (std::ranges::none_of(view.nearest, [](const Row* row) { return row->setting.own; })) {
    std::ranges::copy_if(curve, std::back_inserter(view.nearest),
                         [](const Row* row) { return row->setting.own; });
  }
  std::ranges::stable_partition(view.nearest, [](const Row* row) { return row->setting.own; });
  return view;
}

const Row* find_stand_in(const Regime& regime, const Scope& scope) {
  for (const StackView& view : scope.stacks) {
    if (!view.direct.empty()) return view.direct[0];
  }
  for (const Series& series : regime.series()) {
    const auto found = std::ranges::find_if(
        series.rows, [&](const Row& row) { return has_size(row, *scope.model.params_b); });
    if (found != series.rows.end()) return &*found;
  }
  return nullptr;
}

double remoteness(const Question& question, const Row& row) {
  const Scenario& setting = row.setting;
  return size_distance(setting.params_b(), question.params_b) +
         size_distance(setting.batch_size, question.batch_size) +
         ((setting.batch_size == 1) == (question.batch_size == 1) ? 0 : 3) +
         (setting.precision == question.precision ? 0 : 1);
}

}  // namespace

bool is_asked_card(const Card& asked, const Card& card) {
  if (!asked.id.empty()) return asked.id == card.id;
  return asked.arch.empty() || asked.arch == card.arch;
}

void settle_engine(Question& question, const EvidenceIndex& index) {
  if (question.engine.empty()) {
    // 16 bits belong to every engine.
    if (question.precision.is_16_bit()) {
      question.engine = question.rate ? kVllm : kTransformers;
      return;
    }
    auto usual = home_engine(question.precision);
    // FP8 in transformers is known only for a dense model on one card at batch 1.
    if (question.precision.family == Precision::Family::fp8 &&
        (question.rate || question.cards > 1 || question.batch_size > 1 ||
         question.model.mixture_of_experts))
      usual = kVllm;
    // The engine of the user's own rows comes first, then that of rows on this card, then the
    // precision's usual engine, and last that of any row.
    int best = usual ? 2 : 0;
    question.engine = usual.value_or(kVllm);
    for (const Row& row : index.rows()) {
      if (row.setting.precision != question.precision) continue;
      int rank = 1;
      if (row.setting.card->id == question.card.id)
        rank = (row.setting.own ? 5 : 3) + (row.seen->conditions.engine == usual ? 1 : 0);
      if (rank > best) question.engine = engine_named(row.seen->conditions.engine);
      best = std::max(best, rank);
    }
  }
  question.precision = question.engine.resolve(question.precision);
  question.baseline = question.engine.resolve(question.baseline);
}

Scope scope_of(const Question& question, const EvidenceIndex& index, SameSize same_size) {
  Scope scope;
  choose_regime(question, index, scope);
  if (scope.regime == nullptr) return scope;
  const Regime& regime = *scope.regime;
  note_other_workloads(question, scope);

  std::vector<const Series*> on_card;
  for (const Series& series : regime.series()) {
    if (is_asked_card(question.card, *series.card)) on_card.push_back(&series);
  }
  if (question.stack.empty()) {
    scope.stack_id = own_stack(question, index, regime.series()[0].rows[0].setting.band);
  } else {
    choose_named_stack(question, regime, on_card, scope);
  }
  std::ranges::stable_partition(on_card, [](const Series* series) { return is_own(*series); });
  std::ranges::stable_partition(
      on_card, [&](const Series* series) { return series->stack_id == scope.stack_id; });
  for (const Series* series : on_card) {
    const Rows curve = curve_of(*series, question.precision.name, question.batch_size);
    if (!curve.empty())
      scope.stacks.push_back(view_of(*series, curve, scope.model, question, same_size));
  }
  if (scope.model.key.empty() && same_size == SameSize::stands_in)
    scope.stand_in = find_stand_in(regime, scope);
  if (scope.stand_in != nullptr) scope.model = *scope.stand_in->setting.model;
  return scope;
}

Rows rows_to_show(const Question& question, const Scope& scope) {
  Rows rows;
  for (const StackView& view : scope.stacks)
    rows.insert(rows.end(), view.nearest.begin(), view.nearest.end());
  if (!rows.empty() || scope.regime == nullptr) return rows;

  // Nothing on the card itself: the closest row of each card and stack.
  const auto distance = [&](const Row& row) { return remoteness(question, row); };
  for (const Series& series : scope.regime->series()) {
    rows.push_back(&*std::ranges::min_element(series.rows, {}, distance));
  }
  std::ranges::stable_sort(rows, {}, [&](const Row* row) {
    const bool here = is_asked_card(question.card, *row->setting.card);
    return std::tuple(!(here && row->setting.own), !here, distance(*row));
  });
  return rows;
}

}  // namespace ecocompute
