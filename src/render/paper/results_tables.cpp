#include "render/paper/results_tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "render/arms_table.hpp"
#include "render/change_text.hpp"
#include "render/load_text.hpp"
#include "render/page/change_blocks.hpp"
#include "render/page/session_blocks.hpp"
#include "render/paper/methods.hpp"
#include "stats/decision.hpp"

namespace ecocompute {
namespace {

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
    if (result.n == 0) caveats.push_back(result.arm + " has no result.");
    if (result.n == 1) caveats.push_back(result.arm + " has one pair, and so no interval.");
    if (!differs_only_in_precision(result))
      caveats.push_back(result.arm + "'s change is not that of its precision alone.");
  }
  return caveats;
}

}  // namespace

std::string results_tables(const std::vector<page::SavedSession>& sessions, Notation notation) {
  const auto write = notation == Notation::latex ? table_as_latex : table_as_markdown;
  std::vector<std::string> blocks;
  if (const auto compared = page::plan_change_of(sessions)) {
    const auto& [change, before, after] = *compared;
    Table table = change_table(change);
    table.caption = fmt::format("From {} to {}. {}", before, after, change_headline(change));
    table.notes = change_remarks(change);
    blocks.push_back(write(table));
  }
  for (const auto& [folder, session] : sessions) {
    Table table = arms_table(session, Medium::paper);
    table.caption =
        fmt::format("Results for {}, with {}{}.", session.plan.model, page::meter_of(session),
                    sessions.size() > 1 ? " (" + folder.filename().string() + ")" : "");
    for (std::string& caveat : paper_caveats(session)) table.notes.push_back(std::move(caveat));
    blocks.push_back(write(table));
    blocks.push_back(escaped_for(notation, methods_of(session)) + "\n");
  }
  return fmt::to_string(fmt::join(blocks, "\n"));
}

}  // namespace ecocompute
