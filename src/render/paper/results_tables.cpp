#include "render/paper/results_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "render/change_text.hpp"
#include "render/load_text.hpp"
#include "render/page/change_blocks.hpp"
#include "render/page/session_blocks.hpp"
#include "render/page/wording.hpp"
#include "render/paper/methods.hpp"
#include "stats/decision.hpp"

namespace ecocompute {
namespace {

std::vector<TableRow> paper_rows(const Session& session) {
  using page::figure_text;
  if (session.plan.under_load()) return load_table(session);
  const bool energy = session.sensor.present();
  std::vector<TableRow> rows{{"Arm", "n", "J/token", "W", "Tokens/s",
                              fmt::format("{} (95% CI)", energy ? "Energy change" : "Time change"),
                              "Perplexity", "J/prompt token", "Its change (95% CI)"}};
  for (const Measurement& result : session.results) {
    const auto compared = page::comparison_of(session, result);
    std::string change = session.is_baseline(result) ? "baseline" : "no result";
    if (compared) change = page::change_text(compared->percent, compared->interval);
    if (compared && result.is_withheld()) change += ", in doubt";
    rows.push_back(
        {result.arm, std::to_string(result.n),
         result.joules_per_token ? figure_text(result.joules_per_token->value()) : "",
         figure_text(result.watts), figure_text(result.tokens_per_s), change,
         figure_text(result.perplexity, 4),
         result.prompt->joules_per_token ? figure_text(result.prompt->joules_per_token->value())
                                         : "",
         compared && result.prompt->delta_percent
             ? page::change_text(*result.prompt->delta_percent, result.prompt->confidence_interval)
             : ""});
  }
  return rows;
}

/// What a reader of the table must know before citing it.
std::vector<std::string> paper_caveats(const Session& session) {
  std::vector<std::string> caveats;
  if (page::state_of(session) != "complete") caveats.emplace_back("The session did not complete.");
  if (session.plan.under_load()) {
    for (std::size_t arm = 1; arm < session.plan.arms.size(); ++arm)
      caveats.push_back(load_sentence(session, arm) + load_caveats(session, arm));
    return caveats;
  }
  for (const Measurement& result : std::span(session.results).subspan(1)) {
    if (result.is_withheld())
      caveats.push_back(fmt::format("{} is in doubt: {}.", result.arm, result.withheld));
    if (result.disturbed) caveats.push_back(fmt::format("{}'s pairs were disturbed.", result.arm));
    if (result.n == 1) caveats.push_back(result.arm + " has one pair, and so no interval.");
    if (!differs_only_in_precision(result))
      caveats.push_back(result.arm + "'s change is not that of its precision alone.");
  }
  return caveats;
}

std::string captioned(Notation notation, const std::string& caption,
                      const std::vector<TableRow>& rows, const std::vector<std::string>& notes) {
  std::vector<std::string> sentences{caption};
  sentences.insert(sentences.end(), notes.begin(), notes.end());
  const std::string text = escaped_for(notation, fmt::to_string(fmt::join(sentences, " ")));
  const std::string table = table_in(notation, rows);
  if (notation == Notation::markdown) return fmt::format("{}\n{}\n", table, text);
  return fmt::format("\\begin{{table}}\n\\centering\n\\caption{{{}}}\n{}\\end{{table}}\n", text,
                     table);
}

}  // namespace

std::string results_tables(const std::vector<page::SavedSession>& sessions, Notation notation) {
  std::vector<std::string> blocks;
  if (const auto compared = page::plan_change_of(sessions)) {
    const auto& [change, before, after] = *compared;
    blocks.push_back(captioned(
        notation, fmt::format("From {} to {}. {}", before, after, change_headline(change)),
        change_rows(change), change_remarks(change)));
  }
  for (const auto& [folder, session] : sessions) {
    const std::string caption =
        fmt::format("Results for {}, with {}{}.", session.plan.model, page::meter_of(session),
                    sessions.size() > 1 ? " (" + folder.filename().string() + ")" : "");
    blocks.push_back(captioned(notation, caption, paper_rows(session), paper_caveats(session)));
    blocks.push_back(escaped_for(notation, methods_of(session)) + "\n");
  }
  return fmt::to_string(fmt::join(blocks, "\n"));
}

}  // namespace ecocompute
