#include "render/text/ranking.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "advice/fleet_hint.hpp"
#include "advice/footprint.hpp"
#include "advice/gate.hpp"
#include "advice/question_list.hpp"
#include "advice/ranking.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/table.hpp"
#include "render/text/advice.hpp"
#include "render/text/advice_phrases.hpp"
#include "render/text/trade_off.hpp"

namespace ecocompute {
namespace {

using EngineGroup = std::span<const Advice>;

std::vector<EngineGroup> groups_by_engine(const Ranking& ranking) {
  std::vector<EngineGroup> groups;
  for (auto first = ranking.begin(); first != ranking.end();) {
    const auto last = std::find_if(first, ranking.end(), [&](const Advice& advice) {
      return advice.question.engine != first->question.engine;
    });
    groups.emplace_back(first, last);
    first = last;
  }
  return groups;
}

std::string as_lines(const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) text += one_line(sentence) + "\n";
  return text;
}

// The cells of a table.

bool shows_figures(const Advice& advice) { return advice.runs() && !change_is_unknown(advice); }

std::string obstacle_words(const Advice& advice) {
  const Memory& memory = advice.memory;
  switch (advice.decision.obstacle) {
    case Obstacle::cannot_run:
      return "cannot run";
    case Obstacle::no_evidence:
      return memory.runs() ? "no evidence" : "does not fit";
    case Obstacle::ruins_quality:
      return "ruins the model";
    case Obstacle::does_not_fit:
      return "does not fit";
    case Obstacle::cannot_keep_up:
      return "cannot keep up";
    case Obstacle::fails_quality_limit:
      return "loses too much";
    case Obstacle::offloaded:
      return memory.offloaded_gb > 0 ? format_figure(memory.offloaded_gb, 2) + " GB on host"
                                     : "shorter context";
    case Obstacle::none:
      break;
  }
  return advice.basis == Basis::measured ? "measured" : "";
}

std::string remark_cell(const Advice& advice, const char* pick_words) {
  std::vector<std::string> words;
  if (advice.pick) words.emplace_back(pick_words);
  if (advice.is_baseline()) words.emplace_back("baseline");
  if (std::string obstacle = obstacle_words(advice); !obstacle.empty())
    words.push_back(std::move(obstacle));
  return fmt::to_string(fmt::join(words, "; "));
}

/// A measured rise has a decimal and no tilde.
std::string perplexity_cell(const Advice& advice) {
  if (const auto measured = as_contender(advice).perplexity_delta_percent)
    return format_percent(measured);
  const auto& typical = advice.typical_quality_loss;
  return typical ? "~" + format_percent(typical->perplexity_percent, Rounding::sentence) : "";
}

/// The columns that tell of one entry alone.
TableRow figure_cells(const Advice& advice) {
  const bool shown = shows_figures(advice);
  const auto speed =
      advice.decode_tokens_per_s ? advice.decode_tokens_per_s : advice.quantized.tokens_per_s;
  const bool is_alone = advice.question.batch_size == 1 && !advice.question.rate;
  return {advice.memory.weights_gb ? fmt::format("{:.1f}", advice.memory.needs_gb()) : "",
          shown ? format_figure(speed, 2) : "",
          shown && !is_alone ? format_figure(advice.quantized.tokens_per_s, 2) : "",
          shown ? format_figure(advice.quantized.joules_per_token, 2) : "",
          shown && advice.wall ? format_figure(advice.wall->joules_per_token, 2) : ""};
}

TableRow daily_cells(const Advice& advice) {
  const auto footprint = shows_figures(advice) ? daily_footprint(advice) : std::nullopt;
  if (!footprint) return TableRow(3);
  const auto cell = [](const std::optional<DailyAmount>& amount) {
    return amount ? format_figure(amount->quantized) : "";
  };
  return {cell(footprint->kwh), cell(footprint->money), cell(footprint->kg_co2)};
}

/// The columns of figure_cells, `change`, the perplexity, daily_cells and the remark.
std::vector<TableColumn> ranking_columns(const std::vector<std::string>& names,
                                         const std::string& change, const Question& question) {
  return table_columns(names,
                       {"GB", "tok/s", "in all", "J/token", "at wall", change, "perplexity",
                        question.host_watts ? "kWh/day" : "GPU kWh/day", "money/day", "kg CO2/day"},
                       {""});
}

TableRow ranking_row(TableRow names, const Advice& advice, const std::string& change,
                     const char* pick_words) {
  for (const TableRow& cells : {figure_cells(advice), TableRow{change, perplexity_cell(advice)},
                                daily_cells(advice), TableRow{remark_cell(advice, pick_words)}})
    names.insert(names.end(), cells.begin(), cells.end());
  return names;
}

/// Against `pick` if it is given, and else against the baseline.
std::string change_cell(const Advice& advice, const Advice* pick) {
  if (!advice.runs() || &advice == pick) return "";
  if (change_is_unknown(advice)) return "unknown";
  if (pick != nullptr) return format_percent(energy_against(advice, *pick), Rounding::estimate);
  if (!advice.baseline_runs()) return "";
  const EnergyChange change = deciding_change(as_contender(advice));
  return format_change(change.percent, change.interval, Rounding::estimate);
}

// Why the pick is what it is.

/// Where one replica keeps up in no format, the acceptable entry whose fleet has the fewest cards.
/// Between equals it is the widest format.
const Advice* smallest_fleet(const Ranking& ranking) {
  const auto size = [](const Advice* advice) {
    return std::pair(advice->replicas->count * advice->replicas->cards,
                     -advice->question.precision.bits.value_or(0));
  };
  const Advice* smallest = nullptr;
  for (const Advice& advice : ranking) {
    if (advice.pick) return nullptr;
    if (!advice.replicas || advice.decision.quality_fault) continue;
    if (smallest == nullptr || size(&advice) < size(smallest)) smallest = &advice;
  }
  return smallest;
}

std::string why_one_replica_is_too_few(const Ranking& ranking) {
  const auto served = [](const Advice& advice) {
    const bool counts = advice.decision.obstacle == Obstacle::cannot_keep_up;
    return counts ? advice.quantized.tokens_per_s.value_or(0) / advice.question.tokens : 0;
  };
  const Advice& fastest = *std::ranges::max_element(ranking, {}, served);
  const Advice* fleet = smallest_fleet(ranking);
  return fmt::format(
      "That rate is too much for one replica, which serves about {:.2g} requests a second with "
      "{}.{}",
      served(fastest), fastest.question.precision,
      fleet != nullptr ? " " + replicas_sentence(*fleet) : "");
}

std::string why_no_pick(const Ranking& ranking) {
  const auto has = [&](Obstacle obstacle) {
    return std::ranges::any_of(
        ranking, [&](const Advice& advice) { return advice.decision.obstacle == obstacle; });
  };
  if (has(Obstacle::cannot_keep_up)) return why_one_replica_is_too_few(ranking);
  const auto is_only_unknown = [](const Advice& each) {
    return each.decision.obstacle == Obstacle::no_evidence && each.memory.runs() &&
           !each.decision.quality_fault;
  };
  if (std::ranges::any_of(ranking, is_only_unknown))
    return "There is no pick: nothing is known of the energy of the formats that fit.";
  // The text shows the first engine's table, so the format is one of those.
  const EngineGroup shown = groups_by_engine(ranking).front();
  const Advice* smallest = nullptr;
  for (const Advice& advice : shown) {
    if (advice.cannot_run || advice.memory.runs() || advice.decision.quality_fault) continue;
    if (smallest == nullptr || advice.memory.needs_gb() < smallest->memory.needs_gb())
      smallest = &advice;
  }
  if (smallest == nullptr) return "There is no pick. " + advice_sentence(ranking.front());
  return fmt::format(
      "There is no pick: {} needs {:.1f} GB and does not fit, and no smaller format {}.",
      smallest->question.precision, smallest->memory.needs_gb(),
      std::ranges::any_of(
          ranking, [](const Advice& each) { return each.decision.quality_fault.has_value(); })
          ? "keeps enough quality"
          : "is known to run");
}

std::string why_baseline(EngineGroup group, const std::string& engine) {
  const Question& question = group.front().question;
  const EngineGroup others = group.subspan(1);
  const auto all_are = [&](auto is_so) {
    return !others.empty() && std::ranges::all_of(others, is_so);
  };
  const auto is_unusable = [](const Advice& each) { return !each.decision.is_usable(); };
  if (all_are([](const Advice& each) { return each.saturated || !each.runs(); }) &&
      std::ranges::any_of(others, &Advice::saturated))
    return fmt::format("Only {} keeps up with that rate.", question.precision);
  if (all_are([](const Advice& each) { return each.basis == Basis::none; }))
    return fmt::format("Keep {}{}: no other format is known to work here.", question.precision,
                       engine);
  return fmt::format("Keep {}{}: no other format {}.", question.precision, engine,
                     all_are(is_unusable) ? "runs here with enough quality"
                                          : "saves enough energy to give up quality for");
}

std::string pick_sentence(const Ranking& ranking) {
  const Advice& first = ranking.front();
  if (!first.pick) return why_no_pick(ranking);
  const Question& question = first.question;
  const std::vector<EngineGroup> groups = groups_by_engine(ranking);
  const std::string engine = groups.size() > 1 ? " with " + question.engine.name : "";
  if (first.is_baseline()) return why_baseline(groups.front(), engine);
  const Contender contender = as_contender(first);
  if (first.baseline_runs() && deciding_change(contender).percent && !change_is_unknown(first))
    return fmt::format("{} Use it{}.", trade_off_sentence(contender), engine);
  const std::string quality = quality_phrase(contender);
  return fmt::format("Use {}{}, the best that {}.{}", question.precision, engine,
                     first.memory.fits == false ? "runs" : "fits",
                     quality.empty() ? "" : " It " + quality + ".");
}

std::string price_phrase(const NextBetter& better, const Advice& pick) {
  const Memory& memory = better.memory;
  const auto& percent = better.energy_percent;
  if (!percent) return fmt::format("needs {:.1f} GB, and does not fit", memory.needs_gb());
  const std::string energy =
      fmt::format("takes {}% {} energy", format_points(std::abs(*percent), Rounding::sentence),
                  *percent < 0 ? "less" : "more");
  if (memory.offloaded_gb > pick.memory.offloaded_gb)
    return fmt::format("{}, with {} GB on the host", energy, format_figure(memory.offloaded_gb, 2));
  return energy + (memory.fits == false ? ", but needs a shorter context" : "");
}

std::string next_better_sentence(const NextBetter& better, const Advice& pick) {
  const std::string engine =
      better.engine == pick.question.engine ? "" : " with " + better.engine.name;
  return fmt::format("The next better quality, {}{}, {}.", better.precision, engine,
                     price_phrase(better, pick));
}

// One ranking.

std::string engine_table(EngineGroup group, const Advice& first) {
  const Question& question = group.front().question;
  const Advice* pick = first.pick && !group.front().baseline_runs() ? &first : nullptr;
  const Precision& reference = pick != nullptr ? pick->question.precision : question.baseline;
  const char* where = question.host_watts ? "wall " : "";
  Table table{ranking_columns({"format"}, fmt::format("{}vs {}", where, reference), question)};
  for (const Advice& advice : group) {
    table.rows.push_back(ranking_row({advice.question.precision.name}, advice,
                                     change_cell(advice, pick), "use this"));
  }
  return fmt::format("\nFormats {}:\n{}", setup_phrase(question), table_as_text(table));
}

std::string engine_line(EngineGroup group) {
  const Advice& best = group.front();
  const std::string setup = setup_phrase(best.question);
  const auto& joules = best.quantized.joules_per_token;
  if (best.decision.obstacle > Obstacle::offloaded || !shows_figures(best))
    return fmt::format("There is nothing to use {}.\n", setup);
  return fmt::format("The best {} is {}{}.\n", setup, best.question.precision,
                     joules ? ", at " + format_figure(joules, 2) + " J a token" : "");
}

std::string legend(const Advice& first) {
  std::string text =
      "GB is all that it needs, and tok/s is how fast one sequence decodes.\n"
      "A ~ marks the loss that is typical at this size, and not measured on this model.\n";
  if (first.question.batch_size > 1 || first.question.rate)
    text += "\"in all\" is the tokens a second of all sequences together.\n";
  return text;
}

std::string entry_details(const Advice& entry) {
  std::string text;
  if (entry.memory.weights_gb)
    text += fmt::format("{} needs {}.\n", entry.question.precision, needs_phrase(entry.memory));
  text += as_lines(fit_sentences(entry));
  if (!entry.runs()) return text;
  if (const std::string speeds = speeds_phrase(entry); !speeds.empty())
    text += "It " + speeds + ".\n";
  if (const auto& joules = entry.joules_per_token_interval) {
    text += fmt::format("Expect {} to {} J a token (95% interval; {}).\n",
                        format_figure(joules->low, 2), format_figure(joules->high, 2),
                        basis_phrase(entry));
  }
  return text;
}

std::string one_ranking_text(const Ranking& ranking, RankedFormats formats) {
  const Advice& first = ranking.front();
  std::string text = question_subject(first.question) + "\n";
  std::string other_engines;
  for (const EngineGroup group : groups_by_engine(ranking)) {
    if (group.data() == &first || formats == RankedFormats::named) {
      text += engine_table(group, first);
    } else {
      other_engines += engine_line(group);
    }
  }
  text += "\n" + legend(first) + other_engines;
  text += fmt::format("{}--precision shows the measurements behind one.\n\n",
                      other_engines.empty() ? "" : "--engine lists another's formats; ");
  if (first.pick || first.decision.obstacle == Obstacle::does_not_fit) text += entry_details(first);
  text += as_lines({first.notes.begin(), first.notes.end()});
  if (!text.ends_with("\n\n")) text += "\n";
  text += pick_sentence(ranking) + "\n";
  if (const Advice* fleet = smallest_fleet(ranking))
    text += fleet_command_line(fleet->question) + "\n";
  if (!first.pick) return text;
  return text + as_lines(alternative_sentences(first)) + next_step_line(first);
}

// Several rankings.

std::string short_model_name(const Question& question) {
  return question.model.name.empty() ? fmt::format("{:g}B", question.params_b)
                                     : question.model.name;
}

/// Names the model and the card of each ranking, as far as they differ between the rankings.
class RankingNames {
 public:
  explicit RankingNames(const std::vector<Ranking>& rankings) {
    std::set<std::string> models;
    std::set<std::string> cards;
    for (const Ranking& ranking : rankings) {
      models.insert(short_model_name(ranking.front().question));
      cards.insert(card_phrase(ranking.front().question));
    }
    models_differ_ = models.size() > 1;
    cards_differ_ = cards.size() > 1;
  }

  bool models_differ() const { return models_differ_; }
  std::string model(const Question& of) const { return models_differ_ ? short_model_name(of) : ""; }
  std::string both(const Question& of) const {
    return model(of) + (cards_differ_ ? (models_differ_ ? " on " : "") + card_phrase(of) : "");
  }
  std::string heading(const Question& of) const {
    return fmt::format("{} {}, prompt {}, output {}, {}",
                       models_differ_ ? "On" : model_phrase(of) + " on", card_phrase(of),
                       of.prompt_tokens, of.tokens,
                       of.rate ? fmt::format("{:g} requests/s", *of.rate)
                               : fmt::format("batch {}", of.batch_size));
  }

 private:
  bool models_differ_ = false;
  bool cards_differ_ = false;
};

std::string card_table(std::span<const Ranking> rankings, const RankingNames& names,
                       RankedFormats formats) {
  const Question& question = rankings.front().front().question;
  Table table{ranking_columns({"model", "format", "engine"}, "", question)};
  for (const Ranking& ranking : rankings) {
    const std::string model = names.model(ranking.front().question);
    if (formats == RankedFormats::usual && !ranking.front().pick) {
      TableRow& row = table.rows.emplace_back(table.columns.size());
      row[0] = model;
      row[1] = "none";
      continue;
    }
    for (const Advice& advice : ranking) {
      if (formats == RankedFormats::usual && !advice.pick) break;
      table.rows.push_back(
          ranking_row({model, advice.question.precision.name, advice.question.engine.name}, advice,
                      "", "pick"));
    }
  }
  return fmt::format("{}\n{}\n", names.heading(question), table_as_text(table));
}

/// Each note once, with the rankings that it is about unless it is about all of them.
std::string shared_notes(const std::vector<Ranking>& rankings, const RankingNames& names) {
  std::vector<std::pair<std::string, std::vector<std::string>>> notes;
  for (const Ranking& ranking : rankings) {
    const Advice& first = ranking.front();
    std::vector<std::string> own(first.notes.begin(), first.notes.end());
    if (!first.pick) own.push_back(pick_sentence(ranking));
    for (const std::string& note : own) {
      auto found =
          std::ranges::find_if(notes, [&](const auto& each) { return each.first == note; });
      if (found == notes.end()) found = notes.insert(found, {note, {}});
      found->second.push_back(names.both(first.question));
    }
  }
  std::string text;
  const std::vector<std::string>* heading = nullptr;
  for (const auto& [note, subjects] : notes) {
    const bool is_of_all = subjects.size() == rankings.size();
    if (!is_of_all && (heading == nullptr || *heading != subjects))
      text += one_line(fmt::format("For {}:", fmt::join(subjects, ", "))) + "\n";
    heading = &subjects;
    text += (is_of_all ? "" : "  ") + one_line(note) + "\n";
  }
  return text;
}

std::string least_energy_line(const std::vector<Ranking>& rankings, const RankingNames& names) {
  std::vector<const Advice*> picks;
  for (const Ranking& ranking : rankings) {
    const Advice& first = ranking.front();
    // An offloaded model's joules leave out the host's share of the work.
    if (first.pick && first.quantized.joules_per_token && first.memory.offloaded_gb == 0)
      picks.push_back(&first);
  }
  // Among many models it goes without saying that the smallest takes the least.
  if (picks.size() < 2 || (names.models_differ() && rankings.size() > 2)) return "";
  std::ranges::stable_sort(picks, [](const Advice* one, const Advice* other) {
    return energy_against(*one, *other) < 0;
  });
  const auto name = [&](const Advice* pick) {
    return fmt::format("{} at {}", names.both(pick->question), pick->question.precision);
  };
  return fmt::format(
      "{} takes the least energy; {} takes {}% more.\n", name(picks[0]), name(picks[1]),
      format_points(energy_against(*picks[1], *picks[0]).value_or(0), Rounding::sentence));
}

std::string several_rankings_text(const std::vector<Ranking>& rankings, RankedFormats formats) {
  const RankingNames names(rankings);
  std::string text;
  for (auto first = rankings.begin(); first != rankings.end();) {
    const auto last = std::find_if(first, rankings.end(), [&](const Ranking& ranking) {
      return card_phrase(ranking.front().question) != card_phrase(first->front().question);
    });
    text += card_table({first, last}, names, formats);
    first = last;
  }
  return text + legend(rankings.front().front()) +
         "Figures are predicted unless marked; ask about one card and model for intervals.\n" +
         shared_notes(rankings, names) + "\n" + least_energy_line(rankings, names) +
         as_lines(comparison_caveats(rankings));
}

}  // namespace

std::string rankings_verdict(const std::vector<Ranking>& rankings) {
  if (rankings.size() == 1) return pick_sentence(rankings.front());
  const RankingNames names(rankings);
  std::vector<std::string> sentences;
  sentences.reserve(rankings.size());
  for (const Ranking& ranking : rankings) {
    const Advice& first = ranking.front();
    sentences.push_back(names.both(first.question) + ": " + pick_sentence(ranking));
    if (first.next_better) sentences.push_back(next_better_sentence(*first.next_better, first));
  }
  for (std::string& caveat : comparison_caveats(rankings)) sentences.push_back(std::move(caveat));
  return fmt::to_string(fmt::join(sentences, " "));
}

std::vector<std::string> alternative_sentences(const Advice& pick) {
  std::vector<std::string> sentences;
  if (pick.next_better) sentences.push_back(next_better_sentence(*pick.next_better, pick));
  if (const auto& limit = pick.lower_power_limit) {
    sentences.push_back(fmt::format(
        "A power limit of {:g} W would take about {:.0f}% less energy, at {:.0f}% less speed.",
        limit->watts, -limit->energy_percent, std::max(0.0, -limit->speed_percent)));
    if (!limit->next_down.empty())
      sentences.push_back(
          fmt::format("That saves more than the next format down, {}.", limit->next_down));
  }
  return sentences;
}

std::string rankings_text(const std::vector<Ranking>& rankings, RankedFormats formats) {
  return printable(rankings.size() == 1 ? one_ranking_text(rankings.front(), formats)
                                        : several_rankings_text(rankings, formats));
}

}  // namespace ecocompute
