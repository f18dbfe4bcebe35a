#include "render/text/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/intervals.hpp"
#include "analysis/missing_results.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/text/trade_off.hpp"
#include "render/text/wall_energy.hpp"

namespace ecocompute {
namespace {

/// A difference of less than this many percent is not worth a figure in a sentence.
constexpr double kSamePercent = 0.5;

bool is_about_one(double ratio) { return std::abs(percent_change(ratio)) < kSamePercent; }

/// "19% less power", or "about the same power". Tokens are "fewer".
std::string ratio_in_words(double ratio, const std::string& noun) {
  const bool is_counted = noun == "tokens";
  if (is_about_one(ratio)) return (is_counted ? "about as many " : "about the same ") + noun;
  return fmt::format("{}% {} {}",
                     format_points(std::abs(percent_change(ratio)), Rounding::sentence),
                     ratio > 1    ? "more"
                     : is_counted ? "fewer"
                                  : "less",
                     noun);
}

std::string no_result_sentence(const Session& session, const Measurement& result) {
  auto missing = why_no_figures(session, result);
  if (!missing && !session.plan.under_load()) missing = why_no_figures(session, session.results[0]);
  const std::string no_pair =
      "in no repeat did both it and " + session.plan.baseline().label + " succeed";
  return fmt::format("{} has no result, because {}.", result.arm,
                     missing ? missing->cause : no_pair);
}

std::string no_advice_sentence(const Session& session, const std::string& arm) {
  return fmt::format(" It differs from {} in {}, so this is no advice on quantizing.",
                     session.plan.baseline().label, differences_text(session, arm));
}

/// Empty without expected answers.
std::string accuracy_sentence(const Session& session, const Measurement& result) {
  const Answers& answers = *result.answers;
  if (!answers.correct_percent || !answers.lost || !answers.gained) return "";
  const std::string& baseline = session.plan.baseline().label;
  const std::string share = fmt::format(" It answers {:.0f}% correctly", *answers.correct_percent);
  if (*answers.lost == 0 && *answers.gained == 0)
    return fmt::format("{}, the same prompts as {}.", share, baseline);
  return fmt::format("{0}. It misses {1} that {3} gets right, and gets {2} that {3} misses.", share,
                     *answers.lost, *answers.gained, baseline);
}

/// How close the arm stays to the baseline.
std::string quality_sentences(const Session& session, const Measurement& result) {
  const Contender arm = as_contender(session, result);
  const std::string phrase = quality_phrase(arm);
  return (phrase.empty() ? "" : " It " + phrase + ".") + accuracy_sentence(session, result) +
         understatement_sentence(arm);
}

/// The sentences on one arm at a fixed batch.
class ArmInWords {
 public:
  ArmInWords(const Session& session, const Measurement& result, Wording wording)
      : session_(session),
        result_(result),
        arm_(as_contender(session, result)),
        decision_(decide(session, result)),
        is_full_(wording == Wording::full),
        is_pick_(std::ranges::count(session.best, result.arm) > 0 &&
                 session.best.front() != arm_.baseline_name),
        is_explained_(is_full_ || session.results.size() == 2 ||
                      (is_pick_ && session.best.size() == 1)) {}

  std::string text() const {
    if (!result_.comparison.timing->time_ratio) return no_result_sentence(session_, result_);
    const bool has_energy = result_.comparison.delta_percent && result_.comparison.power_ratio();
    return (has_energy ? energy_sentences() : speed_sentence()) + trust_sentence() + quality() +
           (has_energy ? objection() : fault_sentence()) + (has_energy ? break_even() : "") +
           prompt_sentence() +
           (differs_only_in_precision(result_) ? "" : no_advice_sentence(session_, result_.arm));
  }

 private:
  /// The interval after a space, in the direction of the sentence: a saving reads "(8 to 14, n =
  /// 4)".
  std::string spread(const std::optional<Interval>& percent, bool negate) const {
    // Several repeats have no interval only if they answer a single prompt.
    if (!percent) return result_.n > 1 ? " (one prompt, so no interval)" : single_repeat();
    const Interval shown = negate ? Interval{-percent->high, -percent->low} : *percent;
    const Rounding rounding = rounding_for(shown, Rounding::sentence);
    return fmt::format(" ({} to {}, n = {})", format_points(shown.low, rounding),
                       format_points(shown.high, rounding), result_.n);
  }

  std::string single_repeat() const { return fmt::format(" (n = {}, so no interval)", result_.n); }

  /// For a change whose direction is not established: "-38% (-90 to +286, n = 4)".
  std::string signed_change(double percent, const std::optional<Interval>& interval) const {
    const std::string figure = format_percent(percent, Rounding::sentence);
    if (!interval) return figure + spread(interval, false);
    return fmt::format("{} ({}, n = {})", figure, format_interval(interval, Rounding::sentence),
                       result_.n);
  }

  std::string too_close() const {
    return result_.disturbed ? ", which is too close to call, because the runs were disturbed"
                             : ", which is too close to call";
  }

  /// "saves 12% energy per answer". `where` is empty, or begins with a space.
  std::string finding(const EnergyChange& change, EnergyVerdict verdict,
                      const std::string& where) const {
    const double percent = change.percent.value();
    if (verdict == EnergyVerdict::uncertain) {
      return fmt::format("changes energy{} by {}{}", where, signed_change(percent, change.interval),
                         change.interval && !result_.is_withheld() ? too_close() : "");
    }
    return fmt::format("{} {}% {}energy{}{}", percent < 0 ? "saves" : "costs",
                       format_points(std::abs(percent), Rounding::sentence),
                       percent < 0 ? "" : "more ", where,
                       is_full_ ? spread(change.interval, percent < 0) : "");
  }

  /// The two factors of the change on the card.
  std::string cause() const {
    const Comparison& comparison = result_.comparison;
    if (const auto& per_answer = result_.answers->delta_percent) {
      const double token_ratio = as_ratio(*comparison.delta_percent);
      return fmt::format("writes {}, at {} each",
                         ratio_in_words(as_ratio(*per_answer) / token_ratio, "tokens"),
                         ratio_in_words(token_ratio, "energy"));
    }
    const double power = *comparison.power_ratio();
    const double time = *comparison.timing->time_ratio;
    return fmt::format(
        "draws {}{} takes {}", ratio_in_words(power, "power"),
        (power > 1) == (time > 1) || is_about_one(power) || is_about_one(time) ? " and" : ", but",
        ratio_in_words(time, "time"));
  }

  /// The change that decides comes first. With --host-watts that is the one at the wall.
  std::string energy_sentences() const {
    const bool per_answer = result_.answers->delta_percent.has_value();
    const std::string unit = per_answer ? " per answer" : "";
    const std::string metered =
        finding(per_answer ? *arm_.per_answer : arm_.card, decision_.card_verdict, unit);
    const bool is_sure = decision_.card_verdict != EnergyVerdict::uncertain;
    const std::string why = !is_explained_ ? ""
                            : is_sure      ? ": it " + cause()
                            : is_full_     ? ". It " + cause()
                                           : "";
    if (!arm_.wall || !arm_.wall->percent)
      return fmt::format("{} {}{}.", result_.arm, metered, why);
    std::string at_the_wall = fmt::format(
        "{} {}.", result_.arm, finding(*arm_.wall, decision_.verdict, unit + " at the wall"));
    if (!is_explained_ && decision_.verdict == decision_.card_verdict) return at_the_wall;
    return fmt::format("{} Without the rest of the machine, it {}{}.", at_the_wall, metered, why);
  }

  std::string speed_sentence() const {
    const Timing& timing = *result_.comparison.timing;
    const bool per_answer = result_.answers->time_ratio.has_value();
    const char* unit = per_answer ? "answer" : "token";
    const double ratio = per_answer ? *result_.answers->time_ratio : *timing.time_ratio;
    const auto percent = percent_interval(per_answer ? result_.answers->time_ratio_interval
                                                     : timing.time_ratio_interval);
    if (result_.is_withheld() || (percent && verdict_of(percent) == EnergyVerdict::uncertain)) {
      return fmt::format("{} changes the time per {} by {}{}.", result_.arm, unit,
                         signed_change(percent_change(ratio), percent),
                         result_.is_withheld() ? "" : too_close());
    }
    return fmt::format(
        "{} takes {} per {}{}, so it saves energy if it draws under {:.2f} times {}'s power.",
        result_.arm, ratio_in_words(ratio, "time"), unit,
        is_full_ || !percent ? spread(percent, ratio < 1) : "", 1 / ratio, arm_.baseline_name);
  }

  std::string trust_sentence() const {
    if (!result_.is_withheld()) return "";
    const auto first = std::ranges::find_if(session_.results, [&](const Measurement& other) {
      return !session_.is_baseline(other) && other.withheld == result_.withheld;
    });
    if (!is_full_ && first != session_.results.end() && first->arm != result_.arm)
      return fmt::format(" That is not trusted, for the same reason as with {}.", first->arm);
    return " That is not trusted, because " + result_.withheld + ".";
  }

  /// A brief text gives one figure of quality, and a fault has its own.
  std::string quality() const {
    if (is_full_ || (is_explained_ && !decision_.quality_fault)) {
      const bool is_unknown = is_pick_ && quality_phrase(arm_).empty();
      return (is_unknown ? " Its quality was not measured." : "") +
             quality_sentences(session_, result_);
    }
    return is_explained_ ? accuracy_sentence(session_, result_) : "";
  }

  /// Quality can rule an arm out whatever its energy is.
  std::string fault_sentence() const {
    if (!decision_.quality_fault || !differs_only_in_precision(result_)) return "";
    const bool costs = decision_.verdict == EnergyVerdict::costs;
    return (costs ? " Besides, " : " But ") + *decision_.quality_fault + ".";
  }

  /// Why the arm is not the one to use although it saves, or is the one although it does not.
  std::string objection() const {
    if (result_.is_withheld() || !differs_only_in_precision(result_)) return "";
    if (decision_.quality_fault) return fault_sentence();
    if (decision_.verdict != EnergyVerdict::saves) {
      if (!is_pick_) return "";
      const auto fault = decide(session_, session_.results.front()).quality_fault;
      return fault ? fmt::format(" But {} is ruled out, because {}.", arm_.baseline_name, *fault)
                   : fmt::format(" It loses less quality than {}, for nearly the same energy.",
                                 arm_.baseline_name);
    }
    if (decision_.lock) return " But " + *decision_.lock + ".";
    if (is_pick_ || session_.best.empty()) return "";
    const Measurement& pick =
        *std::ranges::find(session_.results, session_.best.front(), &Measurement::arm);
    if (session_.is_baseline(pick)) return " That saving is too small to give up quality for.";
    const bool is_cheaper = arm_.costs < as_contender(session_, pick).costs;
    return is_cheaper
               ? fmt::format(" But it loses more quality than {}, and saves little more.", pick.arm)
               : "";
  }

  std::string break_even() const {
    if (!is_full_ && (result_.wall || decision_.quality_fault)) return "";
    return break_even_sentence(session_, result_);
  }

  /// The change in the cost of a prompt token, which is only measured with --prompt-lengths.
  std::string prompt_sentence() const {
    const PromptCost& prompt = *result_.prompt;
    if (!prompt.delta_percent) {
      if (!prompt.time_ratio) return "";
      return fmt::format(" On a prompt token, time changes by {}.",
                         signed_change(percent_change(*prompt.time_ratio),
                                       percent_interval(prompt.time_ratio_interval)));
    }
    const double percent = *prompt.delta_percent;
    const auto& interval = prompt.confidence_interval;
    if (result_.is_withheld() || verdict_of(interval) == EnergyVerdict::uncertain)
      return " On a prompt token, energy changes by " + signed_change(percent, interval) + ".";
    return fmt::format(" On a prompt token it {} {}%{}{}.", percent < 0 ? "saves" : "costs",
                       format_points(std::abs(percent), Rounding::sentence),
                       percent < 0 ? "" : " more", spread(interval, percent < 0));
  }

  const Session& session_;
  const Measurement& result_;
  Contender arm_;
  Decision decision_;
  bool is_full_;
  /// Whether it is one to use in place of the baseline.
  bool is_pick_;
  /// Among several arms, a brief text gives the causes and the quality of the pick alone.
  bool is_explained_;
};

}  // namespace

std::string verdict_sentence(const Session& session, const Measurement& result, Wording wording) {
  return ArmInWords(session, result, wording).text();
}

std::string closing_sentence(const Session& session) {
  if (session.best.empty()) return "";
  if (session.best.size() > 1) {
    return fmt::format("A tie: this measurement cannot tell {} apart.",
                       joined_with_and(session.best));
  }
  const Measurement& best = *std::ranges::find(session.results, session.best[0], &Measurement::arm);
  if (session.is_baseline(best)) return fmt::format("Keep {}.", best.arm);
  return trade_off_sentence(as_contender(session, best)) + " Use it.";
}

namespace {

enum class LevelVerdict { saves, costs, too_close, one_pair, withheld, no_pair };

/// With --host-watts it is the change at the wall.
EnergyChange level_change(const Measurement& result) {
  return deciding_change(as_contender(result));
}

LevelVerdict judge_level(const Measurement& result) {
  const EnergyChange change = level_change(result);
  if (!change.percent) return LevelVerdict::no_pair;
  if (result.is_withheld()) return LevelVerdict::withheld;
  if (!change.interval) return LevelVerdict::one_pair;
  const EnergyVerdict verdict = decide(result).verdict;
  if (verdict == EnergyVerdict::uncertain) return LevelVerdict::too_close;
  return verdict == EnergyVerdict::saves ? LevelVerdict::saves : LevelVerdict::costs;
}

/// Names the levels of load in one sentence. Only the first gets its unit: "16 requests a second",
/// and then "24".
class LevelNames {
 public:
  std::string operator()(const LoadLevel& level) {
    if (std::exchange(named_, true)) return fmt::to_string(level.amount());
    return level.rate ? level_text(level)
                      : fmt::format("{} request{} at once", level.amount(),
                                    level.concurrency == 1 ? "" : "s");
  }

 private:
  bool named_ = false;
};

/// The range of the changes' sizes: "12 to 31%", or "4%" if both ends round alike.
std::string sizes_text(const std::vector<double>& percents) {
  const auto size = [](double value) { return format_points(value, Rounding::sentence); };
  const auto [least, most] =
      std::ranges::minmax(percents, {}, [](double percent) { return std::abs(percent); });
  const std::string low = size(std::abs(least));
  const std::string high = size(std::abs(most));
  return (low == high ? low : low + " to " + high) + "%";
}

std::string level_finding(LevelVerdict verdict, const std::vector<double>& percents) {
  if (verdict == LevelVerdict::saves) return "saves " + sizes_text(percents) + " energy";
  if (verdict == LevelVerdict::costs) return "costs " + sizes_text(percents) + " more energy";
  if (verdict == LevelVerdict::withheld) return "has no trusted figure";
  if (verdict == LevelVerdict::too_close) return "is too close to call";
  return "changes energy by " + format_percent(percents.front(), Rounding::sentence);
}

/// A clause for each stretch of levels with one verdict.
std::vector<std::string> energy_clauses(const Session& session, std::size_t arm) {
  const auto results = session.results_for_arm(arm);
  LevelNames name;
  std::vector<std::string> clauses;
  for (std::size_t first = 0, end = 0; first < results.size(); first = end) {
    const LevelVerdict verdict = judge_level(*results[first]);
    std::vector<double> percents;
    // Single pairs may differ in sign, so they make no range.
    const std::size_t limit = verdict == LevelVerdict::one_pair ? first + 1 : results.size();
    for (; end < limit && judge_level(*results[end]) == verdict; ++end)
      percents.push_back(level_change(*results[end]).percent.value_or(0));
    if (verdict == LevelVerdict::no_pair) continue;
    const std::string last = name(load_level(*results[end - 1]));
    const std::string where =
        end - first == 1 ? "at " + last
                         : fmt::format("from {} to {}", load_level(*results[first]).amount(), last);
    clauses.push_back(level_finding(verdict, percents) + " " + where);
  }
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return clauses;
}

/// The highest load that the arm served, beside the baseline's, to follow the arm's name.
std::string capacity_clause(const Session& session, std::size_t arm) {
  const Plan& plan = session.plan;
  const auto& own = session.capacity[arm].level;
  const auto& base = session.capacity[0].level;
  const std::string limit = plan.max_ttft_ms && plan.max_tpot_ms ? "limits" : "limit";
  LevelNames name;
  std::string clause;
  if (plan.has_limits()) {
    clause = own ? fmt::format("meets your latency {} at up to {}", limit, name(*own))
                 : fmt::format("misses your latency {} at every load", limit);
  } else {
    clause = own ? "keeps up at up to " + name(*own) : "keeps up at none of the loads";
  }
  if (own == base && own == plan.levels().back()) clause += ", the highest load measured";
  const std::string& baseline = plan.baseline().label;
  if (arm == 0) return clause;
  if (own == base) return fmt::format("{}, as {} does", clause, baseline);
  if (!base) return fmt::format("{}; {} at none of the loads", clause, baseline);
  if (!own) {
    return fmt::format("{}; {} {} at up to {}", clause, baseline,
                       plan.has_limits() ? "meets the " + limit : "keeps up", name(*base));
  }
  return fmt::format("{}; {} {}up to {}", clause, baseline,
                     base->amount() < own->amount() ? "only " : "", name(*base));
}

/// What to try if the arm could not keep up with even the lowest load; otherwise empty.
std::string saturation_remedy(const Session& session, std::size_t arm) {
  const Measurement& lowest = session.results[arm];
  if (!lowest.is_saturated()) return "";
  const double request_s = lowest.serving->tpot_ms.value_or(Percentiles()).p50 *
                           lowest.serving->mean_output_tokens.value_or(0) / 1e3;
  if (request_s < session.plan.duration) return " Measure it at lower rates.";
  return fmt::format(
      " A request takes about {:.2g} s, which is longer than each load was measured for, so the "
      "server may only have been filling up. Raise --duration, or lower the rates or --tokens.",
      request_s);
}

/// A sentence for each reason, which names all the levels that it applies to.
std::string untrusted_levels_sentences(const Session& session, std::size_t arm) {
  const auto results = session.results_for_arm(arm);
  std::string text;
  std::vector<std::string> said;
  for (const Measurement* result : results) {
    if (!result->is_withheld() || std::ranges::count(said, result->withheld) > 0) continue;
    said.push_back(result->withheld);
    LevelNames name;
    std::vector<std::string> levels;
    for (const Measurement* other : results) {
      if (other->withheld == result->withheld) levels.push_back(name(load_level(*other)));
    }
    text += fmt::format(" Its figures at {} are not trusted, because {}.",
                        fmt::join(levels, " and at "), result->withheld);
  }
  return text;
}

/// A brief text says it of one level only, and not at all once the user has given the power.
std::string break_even_sentences(const Session& session, std::size_t arm, Wording wording) {
  std::string text;
  for (const Measurement* result : session.results_for_arm(arm)) {
    if (wording == Wording::brief && (result->wall || !text.empty())) break;
    if (const std::string host = break_even_sentence(session, *result); !host.empty())
      text += fmt::format(" With {}:{}", level_text(load_level(*result)), host);
  }
  return text;
}

}  // namespace

std::string load_sentence(const Session& session, std::size_t arm) {
  const std::string& label = session.plan.arms[arm].label;
  const auto ran = [](const Measurement* result) { return result->serving->requests > 0; };
  if (std::ranges::none_of(session.results_for_arm(arm), ran))
    return no_result_sentence(session, session.results[arm]);
  const auto clauses = arm > 0 ? energy_clauses(session, arm) : std::vector<std::string>();
  const bool is_doubted = session.capacity[arm].doubt || session.capacity[0].doubt;
  const std::string capacity =
      capacity_clause(session, arm) + (is_doubted ? ", by figures that are not trusted." : ".");
  if (clauses.empty()) return label + " " + capacity;
  const std::string energy = fmt::format("{}{} {}.", session.plan.host_watts ? "At the wall, " : "",
                                         label, fmt::join(clauses, ", "));
  const LoadLevel highest = session.plan.levels().back();
  const bool both_kept_up =
      session.capacity[arm].level == highest && session.capacity[0].level == highest;
  return both_kept_up && !session.plan.has_limits() ? energy : energy + " It " + capacity;
}

std::string load_caveats(const Session& session, std::size_t arm, Wording wording) {
  const bool is_full = wording == Wording::full;
  std::string text = untrusted_levels_sentences(session, arm);
  if (arm > 0) text += break_even_sentences(session, arm, wording);
  text += saturation_remedy(session, arm);
  if (is_full && !session.sensor.present()) text += " Energy was not measured.";
  if (arm == 0) return text;
  const auto is_single = [](const Measurement* result) {
    return result->n == 1 && result->compares_energy();
  };
  if (is_full && std::ranges::any_of(session.results_for_arm(arm), is_single))
    text += " One repeat gives no confidence interval, so use --repeats 2 or more.";
  const Measurement& result = session.results[arm];
  const auto fault = decide(session, result).quality_fault;
  if (is_full || !fault) text += quality_sentences(session, result);
  if (fault) text += " But " + *fault + ".";
  if (differs_only_in_precision(session, arm)) return text;
  return text + no_advice_sentence(session, result.arm);
}

std::string load_remarks(const Measurement& result) {
  std::vector<std::string> remarks;
  if (result.is_saturated()) remarks.emplace_back("saturated");
  if (result.serving->meets_limits == false) remarks.emplace_back("misses limits");
  for (const auto& [count, what] : {std::pair{result.serving->unfinished, "unfinished"},
                                    {result.serving->failed, "failed"},
                                    {result.serving->too_long, "too long"}}) {
    if (count > 0) remarks.push_back(fmt::format("{} {}", count, what));
  }
  if (result.is_withheld()) remarks.emplace_back("not trusted");
  return fmt::to_string(fmt::join(remarks, ", "));
}

}  // namespace ecocompute
