#include "evidence/observation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "report/report_facts.hpp"

namespace ecocompute {
namespace {

// References to the fields that both shapes have, under the same names.
auto shared_conditions(auto& of) {
  return std::tie(of.gpu_model, of.gpu_arch, of.num_gpus, of.power_limit_w, of.sensor, of.engine,
                  of.stack_id, of.versions, of.options, of.model, of.params_b, of.precision,
                  of.batch_size, of.rate, of.prompt_tokens, of.tokens, of.window, of.thermal);
}

auto shared_figures(auto& of, auto& comparison, auto& source) {
  return std::tie(of.session_id, of.arm, of.timestamp, of.n, of.tokens_per_s, of.watts, of.flags,
                  comparison.baseline, comparison.differs_in, comparison.confidence_interval,
                  comparison.baseline_tokens_per_s, comparison.perplexity_delta_percent,
                  source.origin, source.doi, source.credit);
}

auto moved(const auto& references) {
  return std::apply([](auto&... field) { return std::forward_as_tuple(std::move(field)...); },
                    references);
}

}  // namespace

bool Observation::has_flag(std::string_view flag) const {
  return std::ranges::find(flags, flag) != flags.end();
}

Observation& add_observation(std::vector<Observation>& rows, record::Measurement&& measurement) {
  Observation& row = rows.emplace_back();
  row.joules_per_token = measurement.joules_per_token.value();
  row.delta_percent = measurement.comparison.delta_percent.value();
  shared_conditions(row) = moved(shared_conditions(measurement.conditions));
  shared_figures(row, row, row) =
      moved(shared_figures(measurement, measurement.comparison, measurement.source));
  return row;
}

record::Measurement measurement_of(const Observation& row) {
  record::Measurement measurement{.conditions = conditions_of(row),
                                  .joules_per_token = row.joules_per_token,
                                  .comparison = {.delta_percent = row.delta_percent}};
  shared_figures(measurement, measurement.comparison, measurement.source) =
      shared_figures(row, row, row);
  if (row.differs_in.empty() && row.precision != row.baseline)
    measurement.comparison.differs_in = {"precision"};
  return measurement;
}

record::Conditions conditions_of(const Observation& row) {
  record::Conditions conditions;
  shared_conditions(conditions) = shared_conditions(row);
  return conditions;
}

std::vector<std::string> doubts_of(const Observation& row) {
  return record::doubts_among(row.flags);
}

double weight_of(const Observation& row) { return record::weight_under(row.flags); }

std::optional<std::string> implausibility(const Observation& row) {
  return record::why_impossible(record::Claim{row.params_b, row.window, row.joules_per_token,
                                              row.tokens_per_s, row.watts, row.delta_percent});
}

std::optional<std::string> unit_slip(const Observation& row) {
  // Refusing takes more than doubting: a slow CPU can pass the bound, but not ten times over.
  const double joules = row.joules_per_token.value();
  if (joules <= 10 * most_plausible_joules(row.params_b.value_or(7))) return std::nullopt;
  return fmt::format("{:g} joules per token cannot be right; if those are millijoules, write {:g}",
                     joules, joules / 1e3);
}

}  // namespace ecocompute
