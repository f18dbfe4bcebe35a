#include "render/text/session_change.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "render/markup.hpp"
#include "render/numbers.hpp"
#include "render/quality_table.hpp"

namespace ecocompute {
namespace {

const char* arm_heading(const SessionChange& change) {
  return change.of_formats ? "format" : "arm";
}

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
  return fmt::format("{} got {}: {:.1f}% {} {} per {} ({:.1f} to {:.1f}).{}", arm.name(),
                     name_of(verdict), std::abs(*arm.change_percent),
                     verdict == ChangeVerdict::worse ? "more" : "less", cost_name(change),
                     change.cost_unit(), low, high,
                     moved.size() > 1 ? fmt::format(" So did {} more.", moved.size() - 1) : "");
}

std::string lost_limits_sentence(const SessionChange& change) {
  const auto arm = std::ranges::find_if(change.arms, &ArmChange::lost_limits);
  if (arm == change.arms.end()) return "";
  const auto more = std::ranges::count_if(change.arms, &ArmChange::lost_limits) - 1;
  return fmt::format("{} got worse: it met the latency limits before, and now misses them.{}",
                     arm->name(), more > 0 ? fmt::format(" So did {} more.", more) : "");
}

std::string quality_figure(QualityMetric metric, std::optional<double> figure) {
  if (!figure) return "none";
  if (metric == QualityMetric::kl_divergence) return format_divergence(figure);
  return metric == QualityMetric::perplexity ? format_figure(figure, 4)
                                             : format_points(*figure) + "%";
}

/// In the unit of its limit: "+0.012 (+0.0095 to +0.015)", "+2.1% (+1.0 to +3.2)", "-6.0 points".
std::string quality_change_cell(const QualityChange& each) {
  if (!each.change) return "";
  const auto& interval = each.confidence_interval;
  if (each.metric != QualityMetric::kl_divergence) {
    const std::string cell = format_change(each.change, interval);
    return each.metric == QualityMetric::accuracy ? replace_all(cell, "%", " points") : cell;
  }
  const auto with_sign = [](double nats) {
    const std::string size = format_divergence(std::abs(nats), 2);
    return size == "0" ? size : (nats < 0 ? "-" : "+") + size;
  };
  return with_sign(*each.change) +
         (interval ? fmt::format(" ({} to {})", with_sign(interval->low), with_sign(interval->high))
                   : "");
}

/// A sentence on the first figure of quality that `applies` holds for, and one that names any other
/// arms for which it does. Empty if there is none.
std::string quality_move(const SessionChange& change, bool (*applies)(const QualityChange&)) {
  const auto found = std::ranges::find_if(change.quality, applies);
  if (found == change.quality.end()) return "";
  std::vector<std::string> others;
  for (const QualityChange& each : change.quality) {
    if (applies(each) && each.arm != found->arm && std::ranges::count(others, each.arm) == 0)
      others.push_back(each.arm);
  }
  return fmt::format(
      "{} got {}: its {} {} from {} to {}.{}", found->arm, name_of(found->verdict()),
      in_words(found->metric), found->change > 0 ? "rose" : "fell",
      quality_figure(found->metric, found->before), quality_figure(found->metric, found->after),
      others.empty() ? "" : fmt::format(" Quality fell in {} too.", fmt::join(others, ", ")));
}

std::string quality_gate_sentence(const SessionChange& change) {
  const auto failed = std::ranges::find_if(change.quality, &QualityChange::is_regression);
  if (failed != change.quality.end()) {
    const bool is_fall = failed->metric == QualityMetric::accuracy;
    const char* unit = failed->metric == QualityMetric::perplexity ? "%" : "";
    return fmt::format(" That fails the limit, which is a {} of {:.3g}{}.",
                       is_fall ? "fall" : "rise", *failed->limit, is_fall ? " points" : unit);
  }
  return change.lacks_limited_quality()
             ? " That fails, because a figure of quality with a limit is missing from a session."
             : "";
}

std::string gate_sentence(const SessionChange& change) {
  if (!change.limits.are_set()) return "";
  if (std::string failure = quality_gate_sentence(change); !failure.empty()) return failure;
  if (!change.limits.percent) return " That passes the limits on quality.";
  const double limit = *change.limits.percent;
  if (std::ranges::any_of(change.arms, &ArmChange::lost_limits))
    return " That is a regression, so it fails.";
  if (change.exit_code() == ExitCode::measurement_failed)
    return fmt::format(" That fails, because the limit of {:g}% cannot be checked.", limit);
  if (change.exit_code() == ExitCode::answer_is_no)
    return fmt::format(" That fails the limit of {:g}%.", limit);
  const bool could_hide = std::ranges::any_of(change.arms, [&](const ArmChange& arm) {
    return arm.verdict() == ChangeVerdict::uncertain && arm.change_percent > limit;
  });
  return could_hide
             ? fmt::format(" That passes, because a rise above the limit of {:g}% may be chance.",
                           limit)
             : fmt::format(" That passes the limit of {:g}%.", limit);
}

}  // namespace

std::string change_headline(const SessionChange& change) {
  std::string finding = quality_move(change, [](auto& each) { return each.is_regression(); });
  if (finding.empty()) finding = lost_limits_sentence(change);
  if (finding.empty()) finding = largest_move(change, ChangeVerdict::worse);
  if (finding.empty()) {
    finding =
        quality_move(change, [](auto& each) { return each.verdict() == ChangeVerdict::worse; });
  }
  if (finding.empty()) finding = largest_move(change, ChangeVerdict::better);
  if (finding.empty()) {
    finding = change.is_whole()
                  ? fmt::format("There is no clear change in {} per {}.", cost_name(change),
                                change.cost_unit())
                  : "There is no verdict, because some figures are missing or not trusted.";
  }
  return finding + gate_sentence(change);
}

namespace {

/// "uncertain" is kept for an interval that includes zero.
const char* verdict_cell(const auto& change) {
  const ChangeVerdict verdict = change.verdict();
  return change.withheld && verdict == ChangeVerdict::uncertain ? "not judged" : name_of(verdict);
}

Table cost_change_table(const SessionChange& change) {
  const std::string unit = fmt::format("{}/{}", change.in_joules ? "J" : "ms", change.cost_unit());
  const auto cost = [&](std::optional<double> value) {
    return value ? format_figure(*value * (change.in_joules ? 1 : 1000)) : "none";
  };
  Table table{table_columns({arm_heading(change)}, {"n", unit + " before", unit + " after",
                                                    "change (95% CI)", "verdict"})};
  for (const ArmChange& arm : change.arms) {
    table.rows.push_back({arm.name(), fmt::format("{}, {}", arm.n_before, arm.n_after),
                          cost(arm.before), cost(arm.after),
                          format_change(arm.change_percent, arm.confidence_interval),
                          verdict_cell(arm)});
  }
  return table;
}

Table quality_change_table(const SessionChange& change) {
  Table table{table_columns({arm_heading(change), "quality"},
                            {"before", "after", "change (95% CI)", "verdict"})};
  for (const QualityChange& each : change.quality) {
    if (each.change.value_or(0) == 0) continue;
    table.rows.push_back({each.arm, each.from_top_tokens ? "KL (top_k)" : in_words(each.metric),
                          quality_figure(each.metric, each.before),
                          quality_figure(each.metric, each.after), quality_change_cell(each),
                          verdict_cell(each)});
  }
  return table;
}

Tone change_tone(ChangeVerdict verdict) {
  return verdict == ChangeVerdict::worse ? Tone::caution : Tone::plain;
}

}  // namespace

std::vector<Table> change_tables(const SessionChange& change) {
  std::vector<Table> tables{cost_change_table(change), quality_change_table(change)};
  if (tables.back().rows.empty()) tables.pop_back();
  return tables;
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
      remarks.push_back(fmt::format("{} is not judged, because {}.", arm.name(), *arm.withheld));
  }
  for (const QualityChange& each : change.quality) {
    if (!each.withheld) continue;
    remarks.push_back(fmt::format("{}'s {} is not judged, because {}.", each.arm,
                                  in_words(each.metric), *each.withheld));
  }
  if (const auto same = std::ranges::count(change.quality, 0.0, &QualityChange::change); same > 0) {
    remarks.emplace_back(same == std::ssize(change.quality)
                             ? "Quality is exactly as it was."
                             : "Figures of quality that are exactly as they were are not shown.");
  }
  remarks.insert(remarks.end(), change.notes.begin(), change.notes.end());
  if (!change.in_joules) remarks.emplace_back("Energy was not measured.");
  remarks.push_back(fmt::format(
      "The confidence intervals allow for {:g}% of drift in each session.", change.drift_percent));
  return remarks;
}

std::string change_as_text(const SessionChange& change, const Terminal& terminal) {
  TerminalText text(terminal);
  text.paragraph(
      change.subject_before == change.subject_after
          ? change.subject_before + ", before and after"
          : fmt::format("{} before, and {} after", change.subject_before, change.subject_after),
      Tone::strong);
  text.blank_line();
  std::vector<Tone> tones;
  for (const ArmChange& arm : change.arms) tones.push_back(change_tone(arm.verdict()));
  for (const Table& table : change_tables(change)) {
    text.table(table, std::exchange(tones, {}));
    text.blank_line();
  }
  for (const std::string& remark : change_remarks(change)) text.paragraph(remark);
  text.blank_line();
  const Tone passed = change.limits.are_set() ? Tone::good : Tone::strong;
  text.paragraph(change_headline(change),
                 change.exit_code() == ExitCode::done ? passed : Tone::bad);
  return text.text();
}

std::string change_as_markdown(const SessionChange& change) {
  std::string text = fmt::format("### ecocompute: {}\n\n",
                                 escape_text(Notation::markdown, change_headline(change)));
  for (const Table& table : change_tables(change)) text += table_as_markdown(table) + "\n";
  for (const std::string& remark : change_remarks(change))
    text += "- " + escape_text(Notation::markdown, remark) + "\n";
  return text;
}

}  // namespace ecocompute
