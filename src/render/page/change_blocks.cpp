#include "render/page/change_blocks.hpp"

#include <fmt/format.h>

#include "render/change_text.hpp"
#include "render/page/change_chart.hpp"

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

Blocks change_blocks(const PlanChange& compared) {
  const auto& [change, before, after] = compared;
  // Each arm is charted as a measurement whose baseline is the same arm in the earlier session.
  std::vector<Measurement> changes(change.arms.size());
  NamedResults named;
  for (const ArmChange& arm : change.arms) {
    if (!arm.change_percent) continue;
    Measurement& result = changes[named.size()];
    result = {.n = std::min(arm.n_before, arm.n_after),
              .comparison = {.delta_percent = arm.change_percent,
                             .confidence_interval = arm.confidence_interval},
              .source = {.origin = Origin::measured}};
    if (arm.withheld) result.add_flag(kWithheld);
    named.push_back({&result, arm.name(), arm.arm});
  }
  const Quantity quantity = change.in_joules ? Quantity::energy : Quantity::time;
  return answer_block(fmt::format("from {} to {}", before, after), change_headline(change),
                      bullets(change_remarks(change))) +
         section("before-and-after", "Before and after",
                 "Each arm against itself, in absolute figures.",
                 interval_chart(named, quantity, before) + change_table(change));
}

}  // namespace ecocompute::page
