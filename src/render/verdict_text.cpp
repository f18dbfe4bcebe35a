#include "render/verdict_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "render/load_text.hpp"
#include "render/numbers.hpp"
#include "render/wall_text.hpp"
#include "stats/decision.hpp"
#include "stats/differences.hpp"
#include "stats/paired.hpp"

namespace ecocompute {
namespace {

std::string change(double ratio, const char* more, const char* less) {
  return fmt::format("{}% {}", format_points(std::abs(percent_change(ratio)), Rounding::sentence),
                     ratio >= 1 ? more : less);
}

/// The interval, in the direction of the sentence: a saving reads "(8 to 14, n = 4)".
std::string spread(const std::optional<Interval>& percent, bool negate, int n) {
  if (!percent) return fmt::format("(n = {}, so no interval)", n);
  const Interval shown = negate ? Interval{-percent->high, -percent->low} : *percent;
  return fmt::format("({} to {}, n = {})", format_points(shown.low, Rounding::sentence),
                     format_points(shown.high, Rounding::sentence), n);
}

/// For a change whose direction is not established: "-38% (-90 to +286, n = 4)".
std::string signed_change(double percent, const std::optional<Interval>& interval, int n) {
  const std::string figure = format_percent(percent, Rounding::sentence);
  if (!interval) return figure + " " + spread(interval, false, n);
  return fmt::format("{} ({}, n = {})", figure, format_interval(interval, Rounding::sentence), n);
}

/// Says what else sets the arm apart from the baseline. Empty if only the precision does.
std::string difference_sentence(const Session& session, const Measurement& result) {
  if (differs_only_in_precision(result)) return "";
  return fmt::format(" It differs from {} in {}, so this is no advice on quantizing.",
                     session.plan.baseline().label, differences_text(session, result.arm));
}

/// The decision's own sentence, with what only a session can add: how to settle an open question,
/// and the quality that it measured.
std::string advice_on_arm(const Session& session, const Measurement& result,
                          const Decision& decision) {
  if (result.is_withheld()) return " No recommendation: " + result.withheld + ".";
  if (decision.verdict == EnergyVerdict::uncertain) {
    if (!result.comparison.confidence_interval)
      return " One pair decides nothing; use --repeats 2 or more.";
    return result.disturbed ? " Too close to call: the runs were disturbed, as the warnings say."
                            : " Too close to call; more --repeats would narrow it.";
  }
  if (!differs_only_in_precision(result)) return "";
  if (decision.allow_quant()) {
    const auto& quality = result.comparison.perplexity_delta_percent;
    return quality ? fmt::format(" Use {}, at {:+.1f}% perplexity.", result.arm, *quality)
                   : fmt::format(" Use {}; its quality was not measured.", result.arm);
  }
  const Measurement& baseline = session.results.front();
  const bool falls_back =
      decision.verdict == EnergyVerdict::saves && decide(session, baseline).is_usable();
  return " " + decision.sentence + (falls_back ? " Keep " + baseline.arm + "." : "");
}

std::string speed_sentence(const Session& session, const Measurement& result, double time_ratio) {
  const auto percent = percent_interval(result.comparison.timing->time_ratio_interval);
  const std::string& baseline = session.plan.baseline().label;
  if (result.is_withheld()) {
    return fmt::format("{} changes the time per token by {}, but {}. Energy was not measured.",
                       result.arm, signed_change(percent_change(time_ratio), percent, result.n),
                       result.withheld);
  }
  if (percent && verdict_of(percent) == EnergyVerdict::uncertain) {
    return fmt::format(
        "{} changes the time per token by {}, which is too close to call{}. At that speed it "
        "breaks "
        "even at {:.2f} times {}'s power. Energy was not measured.",
        result.arm, signed_change(percent_change(time_ratio), percent, result.n),
        result.disturbed ? ": the runs were disturbed" : "", 1 / time_ratio, baseline);
  }
  return fmt::format(
      "{} takes {} per token {}: it saves energy if it draws under {:.2f} times {}'s power. Energy "
      "was not measured.",
      result.arm, change(time_ratio, "more time", "less time"),
      spread(percent, time_ratio < 1, result.n), 1 / time_ratio, baseline);
}

/// The change in the cost of a prompt token, which is only measured with --prompt-lengths.
std::string prompt_sentence(const Measurement& result) {
  if (!result.prompt->delta_percent) {
    if (!result.prompt->time_ratio) return "";
    return fmt::format(
        " On a prompt token, time changes by {}.",
        signed_change(percent_change(*result.prompt->time_ratio),
                      percent_interval(result.prompt->time_ratio_interval), result.n));
  }
  const double percent = *result.prompt->delta_percent;
  const auto& interval = result.prompt->confidence_interval;
  if (result.is_withheld() || verdict_of(interval) == EnergyVerdict::uncertain)
    return " On a prompt token, energy changes by " + signed_change(percent, interval, result.n) +
           ".";
  return fmt::format(" On a prompt token it {} {}%{} {}.", percent < 0 ? "saves" : "costs",
                     format_points(std::abs(percent), Rounding::sentence),
                     percent < 0 ? "" : " more", spread(interval, percent < 0, result.n));
}

std::string best_sentence(const Session& session) {
  if (session.best.size() == 1) return fmt::format("Best: {}.", session.best[0]);
  return fmt::format("A tie: this session cannot tell {} apart.", fmt::join(session.best, " and "));
}

}  // namespace

std::string verdict_sentence(const Session& session, const Measurement& result) {
  if (!result.comparison.timing->time_ratio) {
    return fmt::format("{} has no result: in no repeat did both it and {} succeed.", result.arm,
                       session.plan.baseline().label);
  }
  if (!result.comparison.delta_percent || !result.comparison.power_ratio()) {
    return speed_sentence(session, result, *result.comparison.timing->time_ratio) +
           prompt_sentence(result) + difference_sentence(session, result);
  }
  const Decision decision = decide(session, result);
  const bool saves = *result.comparison.delta_percent < 0;
  const std::string size =
      format_points(std::abs(*result.comparison.delta_percent), Rounding::sentence);
  const std::string finding =
      decision.card_verdict == EnergyVerdict::uncertain
          ? "changes energy by " + signed_change(*result.comparison.delta_percent,
                                                 result.comparison.confidence_interval, result.n)
          : (saves ? "saves " + size + "% energy " : "costs " + size + "% more energy ") +
                spread(result.comparison.confidence_interval, saves, result.n);
  return fmt::format("{} {}: {}, for {}.{}{}{}{}{}", result.arm, finding,
                     change(*result.comparison.power_ratio(), "more power", "less power"),
                     change(*result.comparison.timing->time_ratio, "longer", "less time"),
                     wall_sentence(result.wall, decision.verdict, session.plan.host_watts),
                     advice_on_arm(session, result, decision), break_even_sentence(session, result),
                     prompt_sentence(result), difference_sentence(session, result));
}

std::vector<std::string> verdict_sentences(const Session& session) {
  std::vector<std::string> sentences;
  if (session.plan.under_load()) {
    const std::size_t arms = session.plan.arms.size();
    for (std::size_t arm = arms > 1 ? 1 : 0; arm < arms; ++arm)
      sentences.push_back(load_sentence(session, arm) + load_caveats(session, arm));
    return sentences;
  }
  for (std::size_t i = 1; i < session.results.size(); ++i) {
    sentences.push_back(verdict_sentence(session, session.results[i]));
  }
  if (sentences.size() > 1 && !session.best.empty()) sentences.push_back(best_sentence(session));
  return sentences;
}

}  // namespace ecocompute
