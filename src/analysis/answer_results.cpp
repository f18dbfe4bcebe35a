#include "analysis/answer_results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/statistics.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {
namespace {

/// The rule of three: what a sample never shows may happen this often in as many items, at 95%.
constexpr double kMostUnseenRunaways = 3;
/// An unseen runaway is taken to end at the cap, or at this multiple of the longest answer. The cap
/// alone would leave every set of short answers undecided.
constexpr double kLongestUnseenRunaway = 4;
/// An answer departs from the usual ratio of the arms' lengths if it is off by this factor.
constexpr double kLeastDeparture = 1.1;

/// Each prompt's share of its run's time, as a mean over the runs on one side of the pairs.
std::vector<double> time_shares(std::span<const AnsweredPair> pairs,
                                const Run* AnsweredPair::* side) {
  // A clock may not move during a very short answer.
  const auto seconds = [](const AnswerFigures& answer) { return std::max(answer.seconds, 1e-6); };
  std::vector<double> shares((pairs.front().*side)->answers.size());
  for (const AnsweredPair& pair : pairs) {
    const std::vector<AnswerFigures>& answers = (pair.*side)->answers;
    double total_s = 0;
    for (const AnswerFigures& answer : answers) total_s += seconds(answer);
    for (std::size_t i = 0; i < shares.size(); ++i)
      shares[i] += seconds(answers[i]) / total_s / static_cast<double>(pairs.size());
  }
  return shares;
}

/// The share of the prompts whose two answers' lengths depart from their usual ratio.
double share_of_departures(const AnsweredPair& pair) {
  const auto length = [](const AnswerFigures& answer) {
    return std::max(1.0, 1.0 * answer.tokens);
  };
  std::vector<double> log_ratios;
  for (std::size_t i = 0; i < pair.own->answers.size(); ++i)
    log_ratios.push_back(std::log(length(pair.own->answers[i]) / length(pair.other->answers[i])));
  const double usual = median(log_ratios);
  const auto departures = std::ranges::count_if(
      log_ratios, [&](double each) { return std::abs(each - usual) > std::log(kLeastDeparture); });
  return static_cast<double>(departures) / static_cast<double>(log_ratios.size());
}

/// How much runaway answers that the prompts did not bring out could add to the cost of one side,
/// in logarithms. A runaway is a departure, so an arm that seldom departs is allowed few.
double reach_of_runaways(std::span<const AnsweredPair> pairs, const Run* AnsweredPair::* side) {
  const Run& run = *(pairs.front().*side);
  const auto longest = std::ranges::max_element(run.answers, {}, &AnswerFigures::tokens);
  const double growth =
      std::clamp(1.0 * run.length / std::max(1, longest->tokens), 1.0, kLongestUnseenRunaway);
  const std::vector<double> shares = time_shares(pairs, side);
  const double excess = (growth * shares[longest - run.answers.begin()]) - mean(shares);
  return std::log1p(kMostUnseenRunaways * share_of_departures(pairs.front()) *
                    std::max(0.0, excess));
}

double percent_of(double part, double whole) { return 100 * part / whole; }

void add_costs(const Plan& plan, std::span<const AnsweredPair> pairs, Answers& answers) {
  std::vector<double> joules, seconds, tokens;
  for (const auto& [run, baseline] : pairs) {
    const double count = answers_in_window(plan, *run);
    seconds.push_back(run->figures->seconds / count);
    tokens.push_back(static_cast<double>(run->figures->tokens) / count);
    if (run->figures->joules) joules.push_back(run->figures->joules->value() / count);
  }
  answers.seconds_per_answer = geometric_mean(seconds);
  answers.tokens_per_answer = mean(tokens);
  if (!joules.empty()) answers.joules_per_answer = Joules(geometric_mean(joules));
}

double change_in_length(std::span<const AnsweredPair> pairs) {
  double own = 0, other = 0;
  for (const AnsweredPair& pair : pairs) {
    for (const AnswerFigures& answer : pair.own->answers) own += answer.tokens;
    for (const AnswerFigures& answer : pair.other->answers) other += answer.tokens;
  }
  return percent_change(own / std::max(other, 1.0));
}

void add_accuracy(std::span<const AnsweredPair> pairs, bool is_baseline, Answers& answers) {
  const auto& [run, baseline] = pairs.front();
  const std::vector<double> shares = time_shares(pairs, &AnsweredPair::own);
  int graded = 0, correct = 0, lost = 0, gained = 0;
  double graded_share = 0;
  for (std::size_t i = 0; i < run->answers.size(); ++i) {
    const std::optional<bool> own = run->answers[i].correct;
    if (!own) continue;
    ++graded;
    graded_share += shares[i];
    correct += *own ? 1 : 0;
    if (own != baseline->answers[i].correct) ++(*own ? gained : lost);
  }
  if (graded == 0) return;
  answers.correct_percent = percent_of(correct, graded);
  if (const auto& each = answers.joules_per_answer; each && correct > 0)
    answers.joules_per_correct_answer = Joules(each->value() * answers.n * graded_share / correct);
  if (is_baseline) return;
  answers.lost = lost;
  answers.gained = gained;
  answers.accuracy_change = percent_of(gained - lost, graded);
  answers.accuracy_interval = paired_share_interval(lost, gained, graded);
}

std::ptrdiff_t count_cut(const Run& run) {
  return std::ranges::count(run.answers, true, &AnswerFigures::cut);
}

/// How many prompts got an answer of another length or grade in some later repeat.
int count_unsteady(std::span<const AnsweredPair> pairs) {
  const std::vector<AnswerFigures>& first = pairs.front().own->answers;
  int count = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto differs = [&](const AnsweredPair& pair) {
      const AnswerFigures& later = pair.own->answers[i];
      return later.tokens != first[i].tokens || later.correct != first[i].correct;
    };
    count += std::ranges::any_of(pairs, differs) ? 1 : 0;
  }
  return count;
}

}  // namespace

std::vector<AnsweredPair> answered_pairs(const Session& session, const std::string& arm,
                                         const std::string& other, int through_repeat) {
  std::map<int, AnsweredPair> by_repeat;
  for (const Run& run : session.runs) {
    if (!run.ok() || run.answers.empty() || run.repeat > through_repeat) continue;
    if (run.arm == arm) by_repeat[run.repeat].own = &run;
    if (run.arm == other) by_repeat[run.repeat].other = &run;
  }
  std::vector<AnsweredPair> pairs;
  for (const auto& [repeat, pair] : by_repeat) {
    if (pair.own != nullptr && pair.other != nullptr) pairs.push_back(pair);
  }
  return pairs;
}

int answers_in_window(const Plan& plan, const Run& run) {
  return static_cast<int>(run.answers.size()) * run.iterations.value_or(plan.iterations);
}

std::optional<LogReach> prompts_reach(std::span<const AnsweredPair> pairs) {
  if (pairs.empty()) return std::nullopt;
  const auto seen = ratio_of_sums_half_width(time_shares(pairs, &AnsweredPair::own),
                                             time_shares(pairs, &AnsweredPair::other));
  if (!seen) return std::nullopt;
  const auto other_bits = Precision(pairs.front().other->precision).bits;
  if (other_bits && other_bits < Precision(pairs.front().own->precision).bits)
    return LogReach{std::hypot(*seen, reach_of_runaways(pairs, &AnsweredPair::other)), *seen};
  return LogReach{*seen, std::hypot(*seen, reach_of_runaways(pairs, &AnsweredPair::own))};
}

std::optional<Answers> summarize_answers(const Session& session, const std::string& arm) {
  if (!session.prompts) return std::nullopt;
  const std::string& baseline = session.plan.baseline().label;
  const std::vector<AnsweredPair> pairs = answered_pairs(session, arm, baseline);
  Answers answers{.n = session.prompts->count};
  if (pairs.empty()) return answers;
  const Run& first = *pairs.front().own;
  add_costs(session.plan, pairs, answers);
  answers.cut_percent = percent_of(static_cast<double>(count_cut(first)), answers.n);
  if (first.identical_answers && arm != baseline)
    answers.identical_percent = percent_of(*first.identical_answers, answers.n);
  if (arm != baseline) answers.tokens_delta_percent = change_in_length(pairs);
  add_accuracy(pairs, arm == baseline, answers);
  return answers;
}

std::vector<std::string> answer_warnings(const Session& session) {
  std::vector<std::string> warnings;
  for (const Arm& arm : session.plan.arms) {
    const std::vector<AnsweredPair> runs = answered_pairs(session, arm.label, arm.label);
    if (runs.empty()) continue;
    const Run& first = *runs.front().own;
    if (const auto cut = count_cut(first); cut > 0) {
      warnings.push_back(fmt::format(
          "{} was cut off at the limit of {} tokens in {} of {} answers. Whole answers would cost "
          "more, and may be more often correct. Raise --tokens to let them finish.",
          arm.label, session.plan.tokens, cut, first.answers.size()));
    }
    if (const int unsteady = count_unsteady(runs); unsteady > 0) {
      warnings.push_back(
          fmt::format("{} answered {} of {} prompts differently in a later repeat, although "
                      "decoding is greedy and should always give the same text. Its energy is from "
                      "all the repeats, but its accuracy is from the first one only.",
                      arm.label, unsteady, first.answers.size()));
    }
  }
  return warnings;
}

}  // namespace ecocompute
