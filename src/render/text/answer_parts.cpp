#include "render/text/answer_parts.hpp"

#include <fmt/format.h>

#include <utility>

#include "advice/likeliest_engine.hpp"
#include "advice/question_command.hpp"
#include "base/text.hpp"
#include "render/text/advice_phrases.hpp"

namespace ecocompute {
namespace {

/// From this length on, the wait for the first token is a good part of a request.
constexpr int kPromptWorthTiming = 512;

}  // namespace

void add_title(Screen& screen, const Question& question, const Engine& engine,
               std::string workload) {
  screen.paragraph_or_brief(question_title(question, engine),
                            short_question_title(question, engine), Priority::medium, Tone::strong);
  screen.paragraph(std::move(workload));
  screen.blank_line();
}

void add_notes(Screen& screen, std::span<const Note> notes, Priority others) {
  for (const Note& note : notes) {
    if (!note.brief.empty())
      screen.paragraph_or_brief(note.text, note.brief, Priority::low, Tone::caution);
  }
  for (const Note& note : notes) {
    if (note.brief.empty())
      screen.paragraph(note.text, note.is_background ? Priority::verbose : others);
  }
}

void add_figure_remarks(Screen& screen, const Advice& advice, double largest_fit_gb) {
  const Question& question = advice.question;
  screen.blank_line();
  screen.paragraph(certainty_sentence(advice));
  if (advice.is_own_measurement && shows_change(advice)) {
    screen.paragraph("The interval allows for another day, so it may be wider than your session's.",
                     Priority::high);
  }
  screen.paragraph(host_break_even_sentence(advice), Priority::high);
  const std::string day = daily_sentence(advice);
  screen.paragraph_or_brief(joined_sentences({day, baseline_daily_sentence(advice)}), day,
                            Priority::high);
  screen.paragraph(capacity_sentence(question, largest_fit_gb), Priority::high);
  const bool wait_matters = question.rate || question.prompt_tokens >= kPromptWorthTiming;
  screen.paragraph(speeds_sentence(advice), wait_matters ? Priority::high : Priority::verbose);
  add_notes(screen, advice.notes);
  if (advice.memory.offloaded_gb > 0 && !advice.cannot_run)
    screen.paragraph(offloaded_lengths_sentence(question), Priority::high);
}

void add_measuring_step(Screen& screen, const Advice& advice) {
  const auto settling = next_step(advice);
  add_measuring_step(
      screen, settling ? *settling : measure_step(advice.question),
      advice.is_own_measurement ? "To measure it again" : "To measure it on your card");
}

void add_measuring_step(Screen& screen, const NextStep& step, const std::string& lead) {
  std::string words = step.change.empty() ? lead : "To measure it " + step.change;
  if (step.is_alone) words = "To measure its energy alone";
  screen.next_step(std::move(words), step.command, joined_sentences(step.needs));
}

void add_fleet_step(Screen& screen, const Question& question) {
  screen.next_step("To work out the cards that this rate needs", fleet_command(question));
}

void add_other_engines(Screen& screen, const Question& question) {
  std::vector<std::string> names;
  for (const Engine& engine : other_engines(question)) names.push_back(engine.name);
  if (names.empty()) return;
  screen.paragraph(fmt::format("For another engine, use --engine {}.", joined_with_or(names)),
                   Priority::always, Tone::faint);
}

}  // namespace ecocompute
