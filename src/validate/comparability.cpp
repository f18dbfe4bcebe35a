#include "validate/comparability.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/excerpt.hpp"
#include "report/report_record.hpp"
#include "stats/summary.hpp"

namespace ecocompute {
namespace {

constexpr const char* kUnknown = "unknown";

std::string count_text(std::optional<int> count) {
  return count ? std::to_string(*count) : kUnknown;
}

std::string stack_text(const std::optional<Stack>& stack) {
  if (!stack) return kUnknown;
  std::string text = stack->engine + " " + stack->engine_version;
  for (const auto& [name, version] : stack->packages) {
    if (name != stack->engine) text.append(", ").append(name).append(" ").append(version);
  }
  if (stack->torch_cuda) text += ", CUDA " + *stack->torch_cuda;
  return text;
}

std::string locks_text(const Json& report) {
  const Json& clocks = find(report, "environment/clock_lock_applied");
  const Json& power = find(report, "environment/power_lock_applied");
  if (clocks == true) return power == true ? "clocks and power" : "clocks";
  if (power == true) return "power";
  return clocks.is_boolean() && power.is_boolean() ? "none" : kUnknown;
}

void count_replicas(Replication& replication, const std::vector<const Placement*>& placements) {
  std::map<std::string, std::vector<double>> deltas_by_session;
  std::set<std::string> cards;
  for (const std::size_t index : replication.reports) {
    const Placement& placement = *placements[index];
    if (!placement.counts) continue;
    std::vector<double>& deltas = deltas_by_session[placement.session];
    if (placement.delta_percent) deltas.push_back(*placement.delta_percent);
    if (placement.card) cards.insert(*placement.card);
  }
  replication.sessions = deltas_by_session.size();
  // Reports without a UUID were on some card, which may be one that is already counted.
  replication.cards = std::max<std::size_t>(cards.size(), deltas_by_session.empty() ? 0 : 1);
  for (const auto& [session, deltas] : deltas_by_session) {
    if (deltas.empty()) continue;
    const double delta = mean(deltas);
    const Interval so_far = replication.spread.value_or(Interval{delta, delta});
    replication.spread = {std::min(so_far.low, delta), std::max(so_far.high, delta)};
  }
}

}  // namespace

std::optional<Placement> placement_of(const Json& report, bool conformant) {
  const ReportFacts facts = report_facts(report, "the report");
  if (facts.basis != "measured") return std::nullopt;
  const record::Measurement measurement = measurement_of(report, facts);
  record::Conditions under = measurement.conditions;
  const int cards = under.num_gpus;
  if (under.window == "custom") under.window += " " + excerpt_of(find(report, "recut/window"));
  if (under.rate) under.window += fmt::format(" at {}/s", *under.rate);
  const std::string window = under.window.empty() ? kUnknown : under.window;
  // The protocol also wants these equal. Even a differenced session has a report for each length.
  const std::string locks = locks_text(report);
  const char* weights = facts.synthetic ? "synthetic" : "real";
  under.options += fmt::format(",{},{},{},{},{}", locks, facts.baseline, weights,
                               count_text(facts.tokens_per_run), count_text(facts.context_length));
  return Placement{
      .conditions = {stack_text(facts.stack), window, facts.thermal_mode.value_or(kUnknown), locks,
                     count_text(facts.batch_size), count_text(facts.tokens_per_run),
                     count_text(facts.context_length), facts.sensor.value_or(kUnknown),
                     facts.baseline, weights},
      .configuration = {facts.model_name, facts.precision,
                        cards > 1 ? fmt::format("{} x {}", cards, facts.gpu) : facts.gpu},
      .session =
          facts.session_id.value_or(facts.timestamp.value_or("") + facts.gpu_uuid.value_or("")),
      .card = facts.gpu_uuid,
      .delta_percent = facts.delta_percent,
      .counts = conformant && !facts.recut && !measurement.has_flag(kWithheld),
      .measured_under = std::move(under)};
}

std::vector<ComparableGroup> group_reports(const std::vector<const Placement*>& placements) {
  std::vector<ComparableGroup> groups;
  std::map<std::string, std::size_t> group_index;
  std::map<std::pair<std::size_t, std::string>, std::size_t> configuration_index;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    if (placements[i] == nullptr) continue;
    const Placement& placement = *placements[i];
    using enum record::Aspect;
    const record::Conditions& under = placement.measured_under;
    const auto [group, new_group] = group_index.try_emplace(
        pooling_key(under, {card, cards, power_limit, model, precision}), groups.size());
    if (new_group) groups.push_back({placement.conditions});
    std::vector<Replication>& configurations = groups[group->second].configurations;
    const auto [slot, is_new] =
        configuration_index.try_emplace({group->second, pooling_key(under)}, configurations.size());
    if (is_new)
      configurations.push_back(
          {.configuration = placement.configuration, .power_limit_w = under.power_limit_w});
    configurations[slot->second].reports.push_back(i);
  }
  for (ComparableGroup& group : groups) {
    for (Replication& replication : group.configurations) count_replicas(replication, placements);
  }
  return groups;
}

Json replication_to_json(const Replication& replication) {
  return {{"n_session", replication.sessions},
          {"n_card", replication.cards},
          {"enough", replication.enough()},
          {"delta_spread", replication.spread}};
}

}  // namespace ecocompute
