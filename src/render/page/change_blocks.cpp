#include "render/page/change_blocks.hpp"

#include <fmt/format.h>

#include "render/change_text.hpp"
#include "render/page/change_chart.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

std::optional<PlanChange> plan_change_of(const std::vector<SavedSession>& sessions) {
  if (sessions.size() != 2) return std::nullopt;
  const bool in_order = sessions[0].session.started_utc <= sessions[1].session.started_utc;
  const SavedSession& before = sessions[in_order ? 0 : 1];
  const SavedSession& after = sessions[in_order ? 1 : 0];
  auto change = change_within_plan(before.session, after.session);
  if (!change) return std::nullopt;
  const auto name = [&](const fs::path& folder) {
    const bool alike = before.folder.filename() == after.folder.filename();
    return (alike ? folder.parent_path().filename() / folder.filename() : folder.filename())
        .string();
  };
  return PlanChange{std::move(*change), name(before.folder), name(after.folder)};
}

Markup change_blocks(const PlanChange& compared) {
  const auto& [change, before, after] = compared;
  Comparisons comparisons;
  for (const ArmChange& arm : change.arms) {
    if (!arm.change_percent) continue;
    Mark mark{.shape = arm.withheld ? Mark::Shape::doubtful : Mark::Shape::own};
    if (arm.cost_verdict() != ChangeVerdict::uncertain)
      mark.tone = arm.cost_verdict() == ChangeVerdict::better ? Tone::saves : Tone::costs;
    comparisons.push_back({.name = arm.name(),
                           .group = arm.arm,
                           .percent = *arm.change_percent,
                           .interval = arm.confidence_interval,
                           .n = std::min(arm.n_before, arm.n_after),
                           .mark = mark});
  }
  const Quantity quantity = change.in_joules ? Quantity::energy : Quantity::time;
  return html("{}{}",
              answer_block(fmt::format("from {} to {}", before, after), change_headline(change),
                           bullets(change_remarks(change))),
              section("before-and-after", "Before and after",
                      "Each arm against itself, in absolute figures.",
                      html("{}{}", interval_chart(comparisons, quantity, before),
                           table_as_html(change_table(change)))));
}

}  // namespace ecocompute::page
