#include "render/text/ranking_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "advice/likeliest_engine.hpp"
#include "advice/question_command.hpp"
#include "advice/question_list.hpp"
#include "advice/ranking.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/advice_sources.hpp"
#include "render/text/answer_parts.hpp"
#include "render/text/formats_table.hpp"

namespace ecocompute {
namespace {

/// Which of a row's names stand in a heading above it. The others have columns.
enum class ListHeadings { none, card_and_engine, all };

/// A table that is higher than this leaves too little of the screen for the rest.
constexpr std::size_t kRoomyListHeight = 13;

class RankingList {
 public:
  RankingList(const std::vector<Ranking>& rankings, RankedFormats formats)
      : rankings_(rankings), formats_(formats), names_(rankings) {
    for (const Ranking& ranking : rankings) {
      firsts_.push_back(&ranking.front());
      const std::size_t count = formats == RankedFormats::usual ? 1 : ranking.size();
      for (std::size_t at = 0; at < count; ++at) entries_.push_back(&ranking[at]);
    }
    const Engine& engine = firsts_.front()->question.engine;
    if (all_are(entries_, [&](const Advice* each) { return each->question.engine == engine; }))
      engine_ = engine;
  }

  void add_to(Screen& screen) const {
    add_list_title(screen);
    screen.table(shortest_table());
    const Question& one = most_useful_first().question;
    if (formats_ == RankedFormats::usual && !engine_.empty()) add_other_engines(screen, one);
    screen.blank_line();
    const std::string choice = choice_sentence();
    screen.paragraph_or_brief(joined_sentences({choice, comparison_sentence()}), choice,
                              Priority::first_rows, Tone::strong);
    screen.blank_line();
    screen.paragraph(certainty());
    screen.paragraph(host_power_sentence(leading_question()), Priority::high);
    for (const std::string& caveat : comparison_caveats(rankings_))
      screen.paragraph(caveat, Priority::first_rows);
    for (const Advice* entry : entries_) {
      const std::string sentence = capacity_sentence(entry->question, entry->memory.needs_gb());
      screen.paragraph(sentence, Priority::high);
      if (!sentence.empty()) break;
    }
    const auto is_offloaded = [](const Advice* each) { return each->memory.offloaded_gb > 0; };
    if (std::ranges::any_of(entries_, is_offloaded) && std::ranges::none_of(firsts_, is_offloaded))
      screen.paragraph(offloaded_rows_sentence(leading_question()), Priority::high);
    add_list_notes(screen);
    if (std::ranges::any_of(entries_, is_offloaded))
      screen.paragraph(offloaded_lengths_sentence(leading_question()), Priority::high);
    add_credit(screen, firsts_);
    screen.blank_line();
    screen.next_step("To see all the formats for one of these", ranking_command(one));
  }

 private:
  using Entries = std::vector<const Advice*>;

  static bool all_are(const Entries& entries, const auto& is_so) {
    return std::ranges::all_of(entries, is_so);
  }

  const Question& leading_question() const { return firsts_.front()->question; }

  void add_list_title(Screen& screen) const {
    const Question& question = leading_question();
    const int context = firsts_.front()->memory.context;
    const bool has_one_context =
        all_are(firsts_, [&](const Advice* each) { return each->memory.context == context; });
    screen.paragraph(
        fmt::format("{} on {}{}",
                    names_.models_differ() ? "Several models" : short_model_name(question),
                    names_.cards_differ() ? "several cards" : card_phrase(question),
                    engine_.empty() ? "" : ", with " + proper_name(engine_)),
        Priority::always, Tone::strong);
    screen.paragraph(workload_phrase(question, has_one_context ? context : 0));
    screen.blank_line();
  }

  ScreenRow row(const Advice& entry, const FormatColumns& columns, ListHeadings headings) const {
    const Question& question = entry.question;
    const std::string engine = engine_.empty() ? proper_name(question.engine) : "";
    TableRow names{names_.cards_differ() ? card_phrase(question) : "", names_.model(question),
                   engine};
    std::string heading;
    if (headings != ListHeadings::none) {
      heading = names[0];
      if (headings == ListHeadings::all && !names[1].empty())
        heading = names[1] + (heading.empty() ? "" : " on " + heading);
      if (!engine.empty()) heading += (heading.empty() ? "With " : ", with ") + engine;
      names = {"", headings == ListHeadings::all ? "" : names[1], ""};
    }
    ScreenRow row = format_row(entry, columns, std::move(names));
    row.heading = heading.empty() ? "" : heading + ":";
    if (entry.is_baseline() && !entry.pick && formats_ == RankedFormats::named)
      row.priority = Priority::verbose;
    return row;
  }

  ScreenTable table(ListHeadings headings, bool needs_speed) const {
    Question question = leading_question();
    // The headings must be true of every row.
    if (!all_are(firsts_,
                 [](const Advice* each) { return each->question.card.watts_cover_package; }))
      question.card = {};
    const FormatColumns columns{.names = {"card", "model", "engine"},
                                .throughput = question.batch_size > 1 && !question.rate,
                                .change = false,
                                .daily_totals = question.usage.has_value(),
                                .marks_pick = formats_ == RankedFormats::named};
    ScreenTable table = formats_table(question, columns);
    if (!needs_speed) table.spare_columns.push_back(columns.names.size() + 2);
    for (const Advice* entry : entries_) table.rows.push_back(row(*entry, columns, headings));
    table.name_hidden_rows = [baseline =
                                  question.baseline.name](const std::vector<std::size_t>& hidden) {
      return fmt::format("--verbose also shows the {} row{}.", baseline,
                         hidden.size() == 1 ? "" : "s");
    };
    return table;
  }

  /// The speed gives way only if the table is too high with it.
  ScreenTable shortest_table() const {
    ScreenTable best = table(ListHeadings::none, true);
    for (const bool needs_speed : {true, false}) {
      for (const ListHeadings headings : {ListHeadings::card_and_engine, ListHeadings::all}) {
        ScreenTable other = table(headings, needs_speed);
        if (screen_height(other) < screen_height(best)) best = std::move(other);
      }
      if (screen_height(best) <= kRoomyListHeight) break;
    }
    return best;
  }

  /// The picks that fit, with the least energy first. The joules of an offloaded model leave out
  /// the CPU's share of the work.
  Entries picks_by_energy() const {
    Entries picks = firsts_;
    std::erase_if(picks, [](const Advice* first) {
      return !first->pick || !first->quantized.joules_per_token || first->memory.fits == false;
    });
    std::ranges::stable_sort(picks, [](const Advice* one, const Advice* other) {
      return energy_against(*one, *other) < 0;
    });
    return picks;
  }

  /// Among many models it goes without saying that the smallest takes the least energy.
  bool compares_energy() const { return !names_.models_differ() || rankings_.size() == 2; }

  /// The ranking that the verdict names: that with the least energy, or the largest model that
  /// fits.
  const Advice& most_useful_first() const {
    const Entries picks = picks_by_energy();
    if (picks.empty()) return *firsts_.front();
    if (compares_energy()) return *picks.front();
    return **std::ranges::max_element(picks, {},
                                      [](const Advice* pick) { return pick->question.params_b; });
  }

  std::string choice_sentence() const {
    if (all_are(firsts_, [](const Advice* first) { return !first->pick; }))
      return "No format can be recommended for any of these.";
    if (formats_ == RankedFormats::named) return "Use the formats that are marked.";
    return all_are(firsts_, [](const Advice* first) { return first->pick; })
               ? "Use the format in each row."
               : "Use the format in each row, unless the row says what rules it out.";
  }

  std::string comparison_sentence() const {
    const auto name = [&](const Advice& pick) {
      return names_.models_differ()
                 ? fmt::format("{} in {}", names_.both(pick.question), pick.question.precision)
                 : fmt::format("{} on {}", pick.question.precision, names_.card(pick.question));
    };
    const Entries picks = picks_by_energy();
    if (compares_energy() && picks.size() > 1) {
      return fmt::format(
          "{} takes the least energy, and {} takes {}% more.", name(*picks[0]), name(*picks[1]),
          format_points(energy_against(*picks[1], *picks[0]).value_or(0), Rounding::sentence));
    }
    if (!names_.models_differ() || picks.empty()) return "";
    return fmt::format("The largest model that fits is {}.", name(most_useful_first()));
  }

  std::string certainty() const {
    double factor = 0;
    for (const Advice* entry : entries_) {
      const auto& range = entry->joules_per_token_interval;
      if (range && shows_figures(*entry))
        factor = std::max(factor, std::sqrt(range->high / range->low));
    }
    const bool has_measured =
        !all_are(entries_, [](const Advice* each) { return each->basis != Basis::measured; });
    return fmt::format(
        "{} predicted{}.", has_measured ? "Unless marked, figures are" : "These figures are",
        factor > 0 ? fmt::format(", and energy may be off by a factor of {:.1f}", factor)
                   : ", not measured");
  }

  /// "For 70B: ", or nothing if `subjects` are all the rankings.
  std::string subjects_prefix(const Entries& subjects) const {
    if (subjects.size() == firsts_.size()) return "";
    for (const auto name : {&RankingNames::card, &RankingNames::model}) {
      const std::string shared = (names_.*name)(subjects.front()->question);
      const auto has_it = [&](const Advice* each) {
        return (names_.*name)(each->question) == shared;
      };
      if (all_are(subjects, has_it) &&
          std::ranges::count_if(firsts_, has_it) == std::ssize(subjects))
        return "For " + shared + ": ";
    }
    if (subjects.size() > 2) return "For some: ";
    std::vector<std::string> names;
    for (const Advice* subject : subjects) names.push_back(names_.both(subject->question));
    return "For " + joined_with_and(names) + ": ";
  }

  /// Each note once, with the rankings that it is about. Essential ones are given in brief.
  std::vector<Note> shared_notes() const {
    std::vector<std::pair<Note, Entries>> found;
    for (const Ranking& ranking : rankings_) {
      std::vector<Note> own = ranking.front().notes;
      if (!ranking.front().pick) own.emplace_back(ranking_verdict(ranking));
      for (Note& note : own) {
        if (note.is_background) continue;
        if (!note.brief.empty()) note.text = note.brief;
        auto same = std::ranges::find(found, note, &std::pair<Note, Entries>::first);
        if (same == found.end()) same = found.insert(same, {note, {}});
        same->second.push_back(&ranking.front());
      }
    }
    std::vector<Note> notes;
    for (const auto& [note, subjects] : found) {
      const std::string text = subjects_prefix(subjects) + note.text;
      notes.push_back(note.brief.empty() ? Note(text) : essential_note(text));
    }
    return notes;
  }

  /// What the essential notes come to, where there is no room to say which rows they are about.
  std::string notes_digest() const {
    std::vector<std::string> kinds;
    const auto add_if_any = [&](const char* kind, const auto& has_it) {
      if (std::ranges::any_of(firsts_, has_it)) kinds.emplace_back(kind);
    };
    add_if_any("guess the model's shape", [](const Advice* each) {
      return each->question.model.shape == Shape::guessed && !each->question.model.name.empty();
    });
    add_if_any("assume the card's memory",
               [](const Advice* each) { return each->question.card.memory_is_assumed; });
    add_if_any("leave out the CPU's energy",
               [](const Advice* each) { return each->memory.offloaded_gb > 0; });
    add_if_any("include the CPU's energy",
               [](const Advice* each) { return each->question.card.watts_cover_package; });
    if (kinds.empty()) return "Some rows have caveats, which --verbose gives.";
    return fmt::format("Some rows {}. --verbose gives all caveats.", joined_with_or(kinds));
  }

  void add_list_notes(Screen& screen) const {
    const std::vector<std::string>& readings = leading_question().readings;
    std::vector<std::string> essential;
    std::vector<Note> others;
    for (Note& note : shared_notes()) {
      if (note.brief.empty() || std::ranges::count(readings, note.text) > 0) {
        others.push_back(std::move(note));
      } else {
        essential.push_back(std::move(note.text));
      }
    }
    if (!essential.empty())
      screen.paragraphs_or_brief(essential, notes_digest(), Priority::next_step, Tone::caution);
    add_notes(screen, others, Priority::medium);
  }

  const std::vector<Ranking>& rankings_;
  RankedFormats formats_;
  RankingNames names_;
  /// The first entry of each ranking, and all the entries that have a row.
  Entries firsts_;
  Entries entries_;
  /// The engine of all the rows; empty if they differ.
  Engine engine_;
};

}  // namespace

std::string rankings_text(const std::vector<Ranking>& rankings, RankedFormats formats,
                          const Terminal& terminal, Detail detail) {
  if (rankings.size() == 1) return ranking_text(rankings.front(), formats, terminal, detail);
  Screen screen(terminal, detail);
  RankingList(rankings, formats).add_to(screen);
  std::string text = screen.text();
  if (detail == Detail::plain) return text;
  for (const Ranking& ranking : rankings)
    text += "\n" + ranking_text(ranking, formats, terminal, detail);
  return text;
}

}  // namespace ecocompute
