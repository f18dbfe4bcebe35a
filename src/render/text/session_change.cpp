#include "render/text/session_change.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "render/markup.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

const char* cost_name(const SessionChange& change) { return change.in_joules ? "energy" : "time"; }

/// A sentence on the arm that changed most among those with this verdict, which also says how many
/// more there are. Empty if no arm has the verdict.
std::string largest_move(const SessionChange& change, ChangeVerdict verdict) {
  std::vector<const ArmChange*> moved;
  for (const ArmChange& arm : change.arms) {
    if (arm.cost_verdict() == verdict) moved.push_back(&arm);
  }
  if (moved.empty()) return "";
  const ArmChange& arm = **std::ranges::max_element(
      moved, {}, [](const ArmChange* each) { return std::abs(*each->change_percent); });
  const auto [low, high] = std::minmax(
      {std::abs(arm.confidence_interval->low), std::abs(arm.confidence_interval->high)});
  return fmt::format("{} got {}: {:.1f}% {} {} per token ({:.1f} to {:.1f}).{}", arm.name(),
                     name_of(verdict), std::abs(*arm.change_percent),
                     verdict == ChangeVerdict::worse ? "more" : "less", cost_name(change), low,
                     high,
                     moved.size() > 1 ? fmt::format(" So did {} more.", moved.size() - 1) : "");
}

std::string lost_limits_sentence(const SessionChange& change) {
  const auto arm = std::ranges::find_if(change.arms, &ArmChange::lost_limits);
  if (arm == change.arms.end()) return "";
  const auto more = std::ranges::count_if(change.arms, &ArmChange::lost_limits) - 1;
  return fmt::format("{} got worse: it met the latency limits before, and now misses them.{}",
                     arm->name(), more > 0 ? fmt::format(" So did {} more.", more) : "");
}

std::string gate_sentence(const SessionChange& change) {
  if (!change.limit_percent) return "";
  const double limit = *change.limit_percent;
  if (std::ranges::any_of(change.arms, &ArmChange::lost_limits))
    return " Fails: that is a regression.";
  if (change.exit_code() == ExitCode::measurement_failed)
    return fmt::format(" Fails: the limit of {:g}% needs sound figures of every arm.", limit);
  if (change.exit_code() == ExitCode::answer_is_no)
    return fmt::format(" Fails: the limit is {:g}%.", limit);
  const bool could_hide = std::ranges::any_of(change.arms, [&](const ArmChange& arm) {
    return arm.verdict() == ChangeVerdict::uncertain && arm.change_percent > limit;
  });
  return could_hide ? fmt::format(" Passes: a rise above the limit of {:g}% may be chance.", limit)
                    : fmt::format(" Passes the limit of {:g}%.", limit);
}

}  // namespace

std::string change_headline(const SessionChange& change) {
  std::string finding = lost_limits_sentence(change);
  if (finding.empty()) finding = largest_move(change, ChangeVerdict::worse);
  if (finding.empty()) finding = largest_move(change, ChangeVerdict::better);
  if (finding.empty()) {
    finding = change.is_whole() ? fmt::format("No clear change in {} per token.", cost_name(change))
                                : "No verdict: not every arm can be judged.";
  }
  return finding + gate_sentence(change);
}

Table change_table(const SessionChange& change) {
  const std::string unit = change.in_joules ? "J/token" : "ms/token";
  const auto cost = [&](std::optional<double> value) {
    return value ? format_figure(*value * (change.in_joules ? 1 : 1000)) : "none";
  };
  Table table{table_columns(
      {"arm"}, {"n", unit + " before", unit + " after", "change (95% interval)", "verdict"})};
  for (const ArmChange& arm : change.arms) {
    table.rows.push_back({arm.name(), fmt::format("{}, {}", arm.n_before, arm.n_after),
                          cost(arm.before), cost(arm.after),
                          format_change(arm.change_percent, arm.confidence_interval),
                          name_of(arm.verdict())});
  }
  return table;
}

std::vector<std::string> change_remarks(const SessionChange& change) {
  std::vector<std::string> remarks;
  for (const auto& [key, detail] : change.differences) {
    remarks.push_back(fmt::format("They differ in {}: {}.",
                                  key == "power_limit" ? "power limit" : key,
                                  replace_all(detail, " -> ", " to ")));
  }
  if (remarks.empty()) remarks.emplace_back("No version, card or setting differs.");
  for (const ArmChange& arm : change.arms) {
    if (arm.met_limits_before && arm.met_limits_after &&
        arm.met_limits_before != arm.met_limits_after) {
      remarks.push_back(fmt::format("{} met the latency limits only {}.", arm.name(),
                                    *arm.met_limits_before ? "before" : "after"));
    }
    if (arm.withheld)
      remarks.push_back(fmt::format("{} is not judged: {}.", arm.name(), *arm.withheld));
  }
  remarks.insert(remarks.end(), change.notes.begin(), change.notes.end());
  if (!change.in_joules) remarks.emplace_back("Energy was not measured.");
  remarks.push_back(
      fmt::format("Sessions are not paired, so intervals allow for a drift of {:g}% in each.",
                  change.drift_percent));
  return remarks;
}

std::string change_as_text(const SessionChange& change) {
  return printable(fmt::format("{}\n{}\n\n{}\n", table_as_text(change_table(change)),
                               fmt::join(change_remarks(change), "\n"), change_headline(change)));
}

std::string change_as_markdown(const SessionChange& change) {
  std::string text = fmt::format("### ecocompute: {}\n\n{}\n",
                                 escape_text(Notation::markdown, change_headline(change)),
                                 table_as_markdown(change_table(change)));
  for (const std::string& remark : change_remarks(change))
    text += "- " + escape_text(Notation::markdown, remark) + "\n";
  return text;
}

}  // namespace ecocompute
