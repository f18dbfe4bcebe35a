#include "validate/comparability.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/statistics.hpp"
#include "base/excerpt.hpp"
#include "base/units.hpp"
#include "formats/report_reader.hpp"

namespace ecocompute {
namespace {

/// The geometric mean of the ratios, as a session averages its own repeats. A change of -100% or
/// less has no ratio, and only a damaged report has one.
double mean_change(const std::vector<double>& percents) {
  const auto [least, most] = std::ranges::minmax(percents);
  if (least == most) return least;
  if (least <= -100) return mean(percents);
  std::vector<double> ratios;
  for (const double percent : percents) ratios.push_back(as_ratio(percent));
  return percent_change(geometric_mean(ratios));
}

constexpr const char* kUnknown = "unknown";

std::string condition_or_unknown(const std::string& text) { return text.empty() ? kUnknown : text; }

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

void count_replicas(Replication& replication,
                    const std::vector<const ComparableReport*>& comparable_reports) {
  std::map<std::string, std::vector<double>> deltas_by_session;
  std::set<std::string> cards;
  for (const std::size_t index : replication.reports) {
    const ComparableReport& comparable_report = *comparable_reports[index];
    if (!comparable_report.counts) continue;
    std::vector<double>& deltas = deltas_by_session[comparable_report.result.session_id];
    if (const auto delta = comparable_report.result.comparison.delta_percent)
      deltas.push_back(*delta);
    if (comparable_report.gpu_uuid) cards.insert(*comparable_report.gpu_uuid);
  }
  replication.sessions = deltas_by_session.size();
  // Reports without a UUID were on some card, which may be one that is already counted.
  replication.cards = std::max<std::size_t>(cards.size(), deltas_by_session.empty() ? 0 : 1);
  for (const auto& [session, deltas] : deltas_by_session) {
    if (deltas.empty()) continue;
    const double delta = mean_change(deltas);
    const Interval so_far = replication.spread.value_or(Interval{delta, delta});
    replication.spread = {std::min(so_far.low, delta), std::max(so_far.high, delta)};
  }
}

}  // namespace

std::optional<ComparableReport> read_comparable_report(const Json& report, bool conformant) {
  ComparableReport comparable_report{.result = read_report(report, "the report"),
                                     .gpu_uuid = find_string(report, "environment/gpu_uuid")};
  if (stated_basis(report) != "measured") return std::nullopt;
  Measurement& result = comparable_report.result;
  comparable_report.counts = conformant && !is_recut(report) && !result.is_withheld();
  if (result.session_id.empty())
    result.session_id = stated_time(report).value_or("") + comparable_report.gpu_uuid.value_or("");
  Conditions& under = result.conditions;
  if (under.window == "custom") under.window += " " + json_excerpt(find(report, "recut/window"));
  if (under.rate) under.window += fmt::format(" at {}/s", *under.rate);
  // The protocol also wants these equal. Even a differenced session has a report for each length.
  const std::string locks = locks_text(report);
  const std::string& baseline = result.comparison.baseline;
  const char* weights = result.has_flag(kSyntheticFlag) ? "synthetic" : "real";
  // Answers to the same prompts, which the options name, compare whatever their lengths.
  const auto cap = find_count(report, "workload/prompts/max_tokens");
  const std::string tokens = cap ? "up to " + count_text(cap)
                                 : count_text(find_count(report, "measurement/tokens_per_run"));
  const std::string context = count_text(find_count(report, "workload/context_length"));
  under.options += fmt::format(",{},{},{},{},{}", locks, baseline, weights, tokens, context);
  comparable_report.shown = {stack_text(stated_stack(report)),
                             condition_or_unknown(under.window),
                             condition_or_unknown(under.thermal),
                             locks,
                             count_text(stated_batch_size(report)),
                             tokens,
                             context,
                             condition_or_unknown(under.sensor),
                             baseline,
                             weights};
  return comparable_report;
}

std::vector<ComparableGroup> group_reports(
    const std::vector<const ComparableReport*>& comparable_reports) {
  std::vector<ComparableGroup> groups;
  std::map<std::string, std::size_t> group_index;
  std::map<std::pair<std::size_t, std::string>, std::size_t> configuration_index;
  for (std::size_t i = 0; i < comparable_reports.size(); ++i) {
    if (comparable_reports[i] == nullptr) continue;
    const ComparableReport& comparable_report = *comparable_reports[i];
    using enum Aspect;
    const Conditions& under = comparable_report.result.conditions;
    const auto [group, new_group] = group_index.try_emplace(
        pooling_key(under, {card, cards, power_limit, model, precision}), groups.size());
    if (new_group) groups.push_back({comparable_report.shown});
    std::vector<Replication>& configurations = groups[group->second].configurations;
    const auto [slot, is_new] =
        configuration_index.try_emplace({group->second, pooling_key(under)}, configurations.size());
    if (is_new) {
      const std::string used = under.num_gpus > 1
                                   ? fmt::format("{} x {}", under.num_gpus, under.gpu_model)
                                   : under.gpu_model;
      configurations.push_back({.configuration = {under.model, under.precision, used},
                                .power_limit_w = under.power_limit_w});
    }
    configurations[slot->second].reports.push_back(i);
  }
  for (ComparableGroup& group : groups) {
    for (Replication& replication : group.configurations)
      count_replicas(replication, comparable_reports);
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
