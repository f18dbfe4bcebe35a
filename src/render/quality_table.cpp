#include "render/quality_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

#include "base/text.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

/// Arithmetic alone moves a divergence by about this much, so further digits would be noise.
constexpr double kLeastShownDivergence = 1e-5;

/// Quality is the same at every level of load.
std::span<const Measurement> scored_results(const Session& session) {
  return session.results_at(session.plan.levels().front());
}

bool is_from_top_tokens(const Measurement& result) {
  return result.comparison.divergence->method == DivergenceMethod::top_k;
}

void add_quality_notes(const Session& session, std::vector<std::string>& notes) {
  const auto results = scored_results(session);
  const Arm& baseline = session.plan.baseline();
  const bool has_divergence = std::ranges::any_of(
      results, [](const Measurement& result) { return bool(result.comparison.divergence); });
  notes.push_back(fmt::format("Against {}, with 95% intervals.{}", baseline.label,
                              has_divergence ? " A KL divergence of 0 is no change." : ""));
  std::ranges::move(understated_loss_notes(session), std::back_inserter(notes));
}

}  // namespace

std::string format_divergence(std::optional<double> nats, int digits) {
  if (!nats) return "";
  const double size = std::abs(*nats);
  if (size < kLeastShownDivergence / 2) return "0";
  return size < 100 * kLeastShownDivergence ? fmt::format("{:.5f}", *nats)
                                            : format_figure(nats, size < 0.01 ? 2 : digits);
}

std::string divergence_cell(const Divergence& divergence) {
  std::string cell = format_divergence(divergence.kl_divergence);
  if (!cell.empty() && divergence.method != DivergenceMethod::exact)
    cell += fmt::format(" {}", name_of(divergence.method));
  return cell;
}

std::string divergence_with_interval(const Divergence& divergence) {
  std::string cell = format_divergence(divergence.kl_divergence);
  if (const auto& interval = divergence.kl_interval; interval && !cell.empty() && cell != "0") {
    cell += fmt::format(" ({} to {})", format_divergence(interval->low, 2),
                        format_divergence(interval->high, 2));
  }
  return cell;
}

std::string same_top_with_interval(const Divergence& divergence) {
  if (!divergence.same_top_percent) return "";
  // A share that is short of the whole is never rounded up to it.
  const auto points = [](double percent) {
    return percent == 100 ? "100" : format_points(std::min(percent, 99.9));
  };
  const auto& interval = divergence.same_top_interval;
  return points(*divergence.same_top_percent) + "%" +
         (interval ? fmt::format(" ({} to {})", points(interval->low), points(interval->high))
                   : "");
}

std::string cost_title(const Session& session) {
  const bool metered = session.sensor.present();
  return fmt::format("{} per {}{}", metered ? "Energy" : "Time",
                     session.prompts ? "answer" : "token",
                     metered && session.plan.host_watts ? " at the wall" : "");
}

std::vector<std::string> understated_loss_notes(const Session& session) {
  const auto results = scored_results(session);
  const auto has_loss = [](const Measurement& result) {
    return result.comparison.divergence || result.comparison.perplexity_delta_percent;
  };
  std::vector<std::string> notes;
  if (std::ranges::any_of(results, is_from_top_tokens)) {
    notes.emplace_back(
        "A server shows only its likeliest tokens (top_k), which understates the KL divergence.");
  }
  const Arm& baseline = session.plan.baseline();
  if (const Precision precision = baseline.precision;
      precision.bits && !precision.is_unquantized() && std::ranges::any_of(results, has_loss))
    notes.push_back(baseline.label + " is quantized too, so these are not losses against 16 bits.");
  return notes;
}

bool has_quality_table(const Session& session) {
  return std::ranges::any_of(scored_results(session), [](const Measurement& result) {
    return result.comparison.divergence || result.comparison.perplexity_delta_interval;
  });
}

Table quality_table(const Session& session, Medium medium) {
  const auto compared = scored_results(session).subspan(1);
  const bool all_top_k = std::ranges::all_of(compared, [](const Measurement& result) {
    return !result.comparison.divergence || is_from_top_tokens(result);
  });
  const Frontier frontier = medium == Medium::terminal ? Frontier() : find_frontier(session);
  Table table{table_columns(
      {"arm"}, {cost_title(session), all_top_k ? "KL divergence (top_k)" : "KL divergence",
                "same top token", "perplexity"})};
  for (const Measurement& result : scored_results(session)) {
    const auto found = std::ranges::find(frontier.arms, &result, &TradeOff::result);
    const bool is_placed = found != frontier.arms.end();
    const std::string name = result.arm + (is_placed && found->unbeaten ? kUnbeatenMark : "");
    if (session.is_baseline(result)) {
      if (is_placed) table.rows.push_back({name, "baseline", "", "", ""});
      continue;
    }
    const Comparison& comparison = result.comparison;
    const bool needs_label = !all_top_k && is_from_top_tokens(result);
    table.rows.push_back(
        {name, is_placed ? format_change(found->cost, found->cost_interval) : "",
         divergence_with_interval(*comparison.divergence) + (needs_label ? " top_k" : ""),
         same_top_with_interval(*comparison.divergence),
         format_change(comparison.perplexity_delta_percent, comparison.perplexity_delta_interval)});
  }
  if (medium != Medium::terminal) table.caption = "What each arm loses in quality.";
  add_quality_notes(session, table.notes);
  if (const std::string sentence = frontier_sentence(session, frontier); !sentence.empty())
    table.notes.push_back(fmt::format("{} {}", kUnbeatenMark, sentence));
  return table;
}

std::string frontier_sentence(const Session& session, const Frontier& frontier, const char* noun) {
  std::vector<std::string> names;
  for (const TradeOff& arm : frontier.arms) {
    if (arm.unbeaten) names.push_back(arm.result->arm);
  }
  if (names.empty()) return "";
  return fmt::format("No other {} beats {} on both {} and {}, going by their means.", noun,
                     joined_with_or(names), session.sensor.present() ? "energy" : "time",
                     frontier.by_divergence ? "divergence" : "perplexity");
}

}  // namespace ecocompute
