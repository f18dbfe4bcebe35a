#include "render/answers_table.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/intervals.hpp"
#include "render/numbers.hpp"

namespace ecocompute {
namespace {

/// A share of the prompts as their number, so that one in a thousand does not read as none.
std::string count_cell(std::optional<double> percent, int count) {
  return percent ? std::to_string(std::lround(*percent * count / 100)) : "";
}

std::string answer_change_cell(const Session& session, const Measurement& result) {
  const Answers& answers = *result.answers;
  if (session.is_baseline(result)) return answers.seconds_per_answer ? "baseline" : "";
  if (session.sensor.present())
    return format_change(answers.delta_percent, answers.confidence_interval);
  if (!answers.time_ratio) return "";
  return format_change(percent_change(*answers.time_ratio),
                       percent_interval(answers.time_ratio_interval));
}

Table answer_costs_table(const Session& session) {
  const PromptFacts& prompts = *session.prompts;
  const char* change = session.sensor.present() ? "energy (95% interval)" : "time (95% interval)";
  Table table{
      .columns = table_columns({"arm"}, {"J/answer", "s/answer", "tokens", change, "cut", "same"})};
  for (const Measurement& result : session.results) {
    const Answers& answers = *result.answers;
    table.rows.push_back(
        {result.arm, format_figure(answers.joules_per_answer),
         format_figure(answers.seconds_per_answer), format_figure(answers.tokens_per_answer),
         answer_change_cell(session, result), count_cell(answers.cut_percent, prompts.count),
         count_cell(answers.identical_percent, prompts.count)});
  }
  table.notes.push_back(fmt::format(
      "Of {}, 'cut' reached the cap of {} tokens{}.",
      format_count(static_cast<std::size_t>(prompts.count), "answer"), session.plan.tokens,
      session.results.size() > 1 ? ", and 'same' equal " + session.plan.baseline().label + "'s"
                                 : ""));
  if (session.results.size() > 1 && prompts.count == 1)
    table.notes.emplace_back(
        "One prompt gives no interval, since it cannot show how prompts differ.");
  return table;
}

Table accuracy_table(const Session& session) {
  Table table{.columns = table_columns(
                  {"arm"}, {"correct", "lost", "gained", "points (95% interval)", "J/correct"})};
  const auto number = [](std::optional<int> count) { return count ? std::to_string(*count) : ""; };
  for (const Measurement& result : session.results) {
    const Answers& answers = *result.answers;
    std::string change = format_change(answers.accuracy_change, answers.accuracy_interval);
    std::erase(change, '%');
    table.rows.push_back(
        {result.arm, answers.correct_percent ? format_points(*answers.correct_percent) + "%" : "",
         number(answers.lost), number(answers.gained), change,
         format_figure(answers.joules_per_correct_answer)});
  }
  if (session.results.size() > 1) {
    table.notes.push_back(
        fmt::format("An answer is lost if only {} got it right, and gained if only the other did.",
                    session.plan.baseline().label));
  }
  if (const auto note = partly_graded_note(session)) table.notes.push_back(*note);
  return table;
}

}  // namespace

std::vector<Table> answers_tables(const Session& session) {
  if (!session.prompts) return {};
  std::vector<Table> tables{answer_costs_table(session)};
  if (session.prompts->expected > 0) tables.push_back(accuracy_table(session));
  return tables;
}

std::optional<std::string> partly_graded_note(const Session& session) {
  const auto& prompts = session.prompts;
  if (!prompts || prompts->expected == 0 || prompts->expected == prompts->count) return {};
  return fmt::format("Only {} of the {} prompts come with an expected answer.", prompts->expected,
                     prompts->count);
}

}  // namespace ecocompute
