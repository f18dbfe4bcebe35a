#include "advice/comparisons/scope.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "advice/likeliest_engine.hpp"
#include "advice/physics/kernels.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/stated_format.hpp"
#include "catalog/support.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

bool any_row(const ComparisonGroup& comparison_group, const auto& wanted) {
  return std::ranges::any_of(comparison_group.series(), [&](const Series& series) {
    return std::ranges::any_of(series.rows, wanted);
  });
}

bool is_own(const Series& series) {
  return std::ranges::any_of(series.rows,
                             [](const ComparisonRow& row) { return row.scenario.own; });
}

bool is_named(const Question& question, const Series& series) {
  return names_stack(question.stack, series.stack_id, series.rows[0].seen->conditions.versions);
}

/// The group of the asked workload, unless it has nothing on the card and that of the usual
/// workload can stand in.
const ComparisonGroup* nearest_comparison_group(const Question& question,
                                                const EvidenceIndex& index, bool mixture) {
  ComparisonGroupKey wanted =
      comparison_group_key(question.engine, question.precision, question.card, mixture);
  const WorkloadBand asked = workload_band(question);
  const ComparisonGroup* nearest = nullptr;
  std::tuple<bool, bool, bool, bool, bool> best;
  for (const auto& [key, comparison_group] : index.comparison_groups()) {
    wanted.band = key.band;
    if (key != wanted) continue;
    const bool on_card = std::ranges::any_of(comparison_group.series(), [&](const Series& series) {
      return is_asked_card(question.card, *series.card);
    });
    const std::tuple rank{comparison_group.covers_batch(question.batch_size),
                          key.band == asked && on_card, key.band == WorkloadBand(),
                          key.band == asked, key.band.cards == asked.cards};
    if (nearest == nullptr || rank > best)
      std::tie(nearest, best) = std::pair(&comparison_group, rank);
  }
  return nearest;
}

void note_other_workloads(const Question& question, Scope& scope) {
  const ComparisonRow& any = scope.comparison_group->series()[0].rows[0];
  const WorkloadBand asked = workload_band(question);
  scope.other_workload = any.scenario.band != asked;
  if (scope.other_workload) {
    scope.notes.push_back(essential_note(
        fmt::format(
            "Nobody has measured this on {} with a prompt of {} and {} new tokens. The "
            "figures come from {}, so a saving could turn into a cost.",
            question.cards == 1 ? "one such card" : fmt::format("{} such cards", question.cards),
            question.prompt_tokens, question.tokens,
            any.scenario.band == WorkloadBand() ? "short requests"
                                                : workload_text(any.seen->conditions)),
        "This was measured only on other workloads, so a saving could turn into a cost."));
  }
}

void choose_comparison_group(const Question& question, const EvidenceIndex& index, Scope& scope) {
  const auto find_nearest_group = [&](bool mixture) {
    return nearest_comparison_group(question, index, mixture);
  };
  const auto at_size = [&](const ComparisonRow& row) { return has_size(row, question.params_b); };
  bool mixture = question.model.mixture_of_experts;
  if (const ComparisonGroup* mixtures = find_nearest_group(true); !mixture && mixtures != nullptr) {
    // The tables may know what the question does not say.
    const std::string& key = question.model.key;
    mixture = key.empty() ? find_nearest_group(false) == nullptr && any_row(*mixtures, at_size)
                          : any_row(*mixtures, [&](const ComparisonRow& row) {
                              return row.scenario.model->key == key;
                            });
  }
  scope.model = mixture ? question.model.as_mixture() : question.model;
  scope.comparison_group = find_nearest_group(mixture);
  const std::string what = fmt::format("{} in {}", question.precision, question.engine);
  if (scope.comparison_group == nullptr && find_nearest_group(!mixture) != nullptr) {
    scope.notes.push_back(
        fmt::format("{} was measured only on {}, which say little about this one.", what,
                    mixture ? "dense models" : "mixtures of experts"));
  } else if (scope.comparison_group == nullptr) {
    scope.notes.push_back(fmt::format("Nobody has measured {} on a card of this kind.", what));
  } else if (!scope.comparison_group->covers_batch(question.batch_size)) {
    scope.notes.push_back(fmt::format(
        "{} was measured only {} batch 1, and another batch can turn a saving into a cost.", what,
        question.batch_size == 1 ? "above" : "at"));
    scope.comparison_group = nullptr;
  }
}

/// The stack of the user's newest result on the card, of this precision if there is one.
std::string own_stack(const Question& question, const EvidenceIndex& index, WorkloadBand band) {
  const ComparisonRow* newest = nullptr;
  const auto fits = [&](const ComparisonRow* row) {
    return row->scenario.precision == question.precision && row->scenario.band == band;
  };
  for (const ComparisonRow* row : index.rows_on(question.card.id)) {
    if (!row->scenario.own || row->seen->conditions.engine != question.engine) continue;
    if (newest == nullptr || (fits(row) == fits(newest) ? is_older(newest, row) : fits(row)))
      newest = row;
  }
  return newest == nullptr ? "" : newest->seen->conditions.stack_id;
}

/// Narrows `on_card` to the stacks that the question names, if any of those is on the card.
void choose_named_stack(const Question& question, const ComparisonGroup& comparison_group,
                        std::vector<const Series*>& on_card, Scope& scope) {
  std::vector<const Series*> named;
  for (const Series& series : comparison_group.series()) {
    if (is_named(question, series)) named.push_back(&series);
  }
  const auto elsewhere = [&](const Series* series) {
    return !is_asked_card(question.card, *series->card);
  };
  if (!std::ranges::all_of(named, elsewhere)) {
    std::erase_if(named, elsewhere);
    on_card = named;
    // Versions that fit the user's own stack mean that one, whichever others they fit.
    const ComparisonRow* newest = nullptr;
    for (const Series* series : named) {
      for (const ComparisonRow& row : series->rows) {
        if (row.scenario.own && (newest == nullptr || is_older(newest, &row))) newest = &row;
      }
    }
    std::erase_if(named, [&](const Series* series) {
      return newest != nullptr && series->stack_id != newest->scenario.stack_id;
    });
  } else {
    scope.notes.push_back(essential_note(
        fmt::format("Nobody has measured this on the stack '{}' with this card.", question.stack),
        "Nobody has measured this on your stack with this card."));
  }
  if (named.empty()) {
    scope.stack_id = question.stack;
  } else if (std::ranges::all_of(named, [&](const Series* series) {
               return series->stack_id == named[0]->stack_id;
             })) {
    scope.stack_id = named[0]->stack_id;
  } else {
    scope.notes.push_back(
        fmt::format("'{}' matches several measured stacks, so the interval allows for any of them.",
                    question.stack));
  }
}

ComparisonRows rows_at(const ComparisonRows& curve, double params_b) {
  ComparisonRows rows;
  std::ranges::copy_if(curve, std::back_inserter(rows),
                       [&](const ComparisonRow* row) { return has_size(*row, params_b); });
  return rows;
}

StackView make_stack_view(const Series& series, const ComparisonRows& curve, const Model& model,
                          const Question& question, SameSize same_size) {
  StackView view{.series = &series};
  if (same_size == SameSize::stands_in) view.nearest = rows_at(curve, *model.params_b);
  view.direct = comparable_rows(view.nearest, model.key, question.prompt_tokens, question.tokens);
  const auto above =
      std::ranges::lower_bound(curve, *model.params_b, {},
                               [](const ComparisonRow* row) { return row->scenario.params_b(); });
  view.spans_size = !view.direct.empty();
  if (view.direct.empty()) {
    if (above != curve.begin())
      view.nearest = rows_at(curve, (*std::prev(above))->scenario.params_b());
    if (above != curve.end()) {
      std::ranges::copy(rows_at(curve, (*above)->scenario.params_b()),
                        std::back_inserter(view.nearest));
    }
    const auto below = [&](const ComparisonRow* row) {
      return row->scenario.params_b() < *model.params_b;
    };
    view.spans_size = std::ranges::any_of(view.nearest, [&](const ComparisonRow* small) {
      return below(small) && std::ranges::any_of(view.nearest, [&](const ComparisonRow* large) {
               return !below(large) && may_join(*small, *large);
             });
    });
  }
  // The user's own rows bear on every size.
  if (std::ranges::none_of(view.nearest,
                           [](const ComparisonRow* row) { return row->scenario.own; })) {
    std::ranges::copy_if(curve, std::back_inserter(view.nearest),
                         [](const ComparisonRow* row) { return row->scenario.own; });
  }
  std::ranges::stable_partition(view.nearest,
                                [](const ComparisonRow* row) { return row->scenario.own; });
  return view;
}

const ComparisonRow* find_stand_in(const ComparisonGroup& comparison_group, const Scope& scope) {
  for (const StackView& view : scope.stacks) {
    if (!view.direct.empty()) return view.direct[0];
  }
  for (const Series& series : comparison_group.series()) {
    const auto found = std::ranges::find_if(series.rows, [&](const ComparisonRow& row) {
      return has_size(row, *scope.model.params_b);
    });
    if (found != series.rows.end()) return &*found;
  }
  return nullptr;
}

double comparison_distance(const Question& question, const ComparisonRow& row) {
  const Scenario& scenario = row.scenario;
  return size_distance(scenario.params_b(), question.params_b) +
         size_distance(scenario.batch_size, question.batch_size) +
         ((scenario.batch_size == 1) == (question.batch_size == 1) ? 0 : 3) +
         (scenario.precision == question.precision ? 0 : 1);
}

}  // namespace

bool is_asked_card(const Card& asked, const Card& card) {
  if (!asked.id.empty()) return asked.id == card.id;
  return asked.arch.empty() || asked.arch == card.arch;
}

namespace {

/// FP8 is a servers' format on every card. It is torchao's only where the user measured that on the
/// card, or names a stack that it was measured on.
bool means_torchao(const Question& question, const EvidenceIndex& index) {
  // FP8 in transformers is known only for a dense model on one card at batch 1.
  if (question.rate || question.cards > 1 || question.batch_size > 1 ||
      question.model.mixture_of_experts)
    return false;
  const Precision torchao = kTransformers.resolve(question.precision);
  return std::ranges::any_of(index.rows(), [&](const ComparisonRow& row) {
    if (row.scenario.precision != torchao || torchao == question.precision) return false;
    const Conditions& of = row.seen->conditions;
    return question.stack.empty() ? row.scenario.own && row.scenario.card->id == question.card.id
                                  : names_stack(question.stack, of.stack_id, of.versions);
  });
}

}  // namespace

Engine engine_of_stack(std::string_view stack) {
  for (const auto& [package, version] : asked_versions(stack)) {
    Engine engine = engine_named(package);
    if (engine.batches_continuously() || engine == kOllama || engine == kMlx) return engine;
  }
  return {};
}

Engine implied_engine(const Question& question) {
  const std::string& name = question.model.name;
  if (is_ollama_tag(name) && !question.rate) return kOllama;
  const Precision stated = stated_format(question.model);
  if (question.model.has_only_files || is_gguf_name(name) || stated.is_gguf()) return kLlamaCpp;
  if (question.card.vendor() == Vendor::apple &&
      (stated.family == Precision::Family::mlx || is_mlx_name(name)))
    return kMlx;
  if (stated.family == Precision::Family::bitsandbytes) return kTransformers;
  const CacheType cache = question.cache_type;
  if (!stated.empty() || cache == CacheType::fp8)
    return usually_runs_llama_cpp(question.card) ? Engine() : kVllm;
  return cache == CacheType::f16 ? Engine() : kLlamaCpp;
}

Engine engine_for_16_bits(const Question& question, const EvidenceIndex& index) {
  if (Engine implied = implied_engine(question); !implied.empty()) return implied;
  if (!usually_runs_llama_cpp(question.card)) return question.rate ? kVllm : kTransformers;
  return engines_by_likelihood(question, index).front();
}

void settle_engine(Question& question, const EvidenceIndex& index) {
  if (question.engine.empty()) question.engine = engine_of_stack(question.stack);
  if (question.engine.empty()) {
    if (question.precision.is_16_bit()) {
      question.engine = engine_for_16_bits(question, index);
      return;
    }
    auto usual = home_engine(question.precision);
    if (question.precision.family == Precision::Family::fp8 && !means_torchao(question, index))
      usual = kVllm;
    if (question.precision == kMxfp4 && usually_runs_llama_cpp(question.card)) usual = kLlamaCpp;
    // The engine of the user's own rows comes first, then an implied one, then that of rows on this
    // card, then the precision's usual engine, and last that of any row.
    int best = usual ? 2 : 0;
    if (const Engine implied = implied_engine(question);
        implied.runs_gguf() && question.precision.bits &&
        !why_unsupported(implied, implied.resolve(question.precision), question.card)) {
      usual = implied;
      best = 4;
    }
    question.engine = usual.value_or(kVllm);
    for (const ComparisonRow& row : index.rows()) {
      if (row.scenario.precision != question.precision) continue;
      int rank = 1;
      if (row.scenario.card->id == question.card.id)
        rank = (row.scenario.own ? 5 : 3) + (row.seen->conditions.engine == usual ? 1 : 0);
      if (rank > best) question.engine = engine_named(row.seen->conditions.engine);
      best = std::max(best, rank);
    }
  }
  question.precision = question.engine.resolve(question.precision);
  question.baseline = question.engine.resolve(question.baseline);
}

Scope select_evidence(const Question& question, const EvidenceIndex& index, SameSize same_size) {
  Scope scope;
  choose_comparison_group(question, index, scope);
  if (scope.comparison_group == nullptr) return scope;
  const ComparisonGroup& comparison_group = *scope.comparison_group;
  note_other_workloads(question, scope);

  std::vector<const Series*> on_card;
  for (const Series& series : comparison_group.series()) {
    if (is_asked_card(question.card, *series.card)) on_card.push_back(&series);
  }
  if (question.stack.empty()) {
    scope.stack_id = own_stack(question, index, comparison_group.series()[0].rows[0].scenario.band);
  } else {
    choose_named_stack(question, comparison_group, on_card, scope);
  }
  std::ranges::stable_partition(on_card, [](const Series* series) { return is_own(*series); });
  std::ranges::stable_partition(
      on_card, [&](const Series* series) { return series->stack_id == scope.stack_id; });
  for (const Series* series : on_card) {
    const ComparisonRows curve = curve_rows(*series, question.precision.name, question.batch_size);
    if (!curve.empty())
      scope.stacks.push_back(make_stack_view(*series, curve, scope.model, question, same_size));
  }
  if (scope.model.key.empty() && same_size == SameSize::stands_in)
    scope.stand_in = find_stand_in(comparison_group, scope);
  if (scope.stand_in != nullptr) scope.model = *scope.stand_in->scenario.model;
  return scope;
}

ComparisonRows rows_to_show(const Question& question, const Scope& scope) {
  ComparisonRows rows;
  for (const StackView& view : scope.stacks)
    rows.insert(rows.end(), view.nearest.begin(), view.nearest.end());
  if (!rows.empty() || scope.comparison_group == nullptr) return rows;

  // Nothing on the card itself: the closest row of each card and stack.
  const auto distance = [&](const ComparisonRow& row) {
    return comparison_distance(question, row);
  };
  for (const Series& series : scope.comparison_group->series()) {
    std::vector<double> distances(series.rows.size());
    std::ranges::transform(series.rows, distances.begin(), distance);
    rows.push_back(&series.rows[std::ranges::min_element(distances) - distances.begin()]);
  }
  std::ranges::stable_sort(rows, {}, [&](const ComparisonRow* row) {
    const bool here = is_asked_card(question.card, *row->scenario.card);
    return std::tuple(!(here && row->scenario.own), !here, distance(*row));
  });
  return rows;
}

}  // namespace ecocompute
