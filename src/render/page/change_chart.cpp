#include "render/page/change_chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace ecocompute::page {
namespace {

constexpr std::size_t kMostLanes = 40;

Mark lane_mark(const NamedResult& named) {
  return {{plotted_change(*named.result), 0}, result_symbol(*named.result), change_tip(named)};
}

Chart lane_chart(std::vector<Lane> lanes, Quantity quantity, const std::string& baseline) {
  Extent changes;
  for (const Lane& lane : lanes) {
    for (const Mark& mark : lane.marks) {
      changes.add(mark.at.x);
      if (mark.interval) changes.add(*mark.interval);
    }
  }
  const bool energy = quantity == Quantity::energy;
  Chart chart{.title = quantity_title(quantity),
              .span = Span::full,
              .x = Axis::changes(changes, "Change against " + baseline),
              .lanes = std::move(lanes),
              .below_zero = energy ? "← saves" : "← faster",
              .above_zero = energy ? "costs →" : "slower →"};
  if (energy) chart.areas.push_back({area_up_to({0, kEdge}), "saving"});
  return chart;
}

/// A lane for each group, in ascending order of the groups' median changes.
std::vector<Lane> lanes_by_group(const NamedResults& results, Quantity quantity) {
  std::map<std::string, std::vector<Mark>> groups;
  for (const NamedResult& named : results) groups[named.group].push_back(lane_mark(named));
  std::vector<Lane> lanes;
  for (auto& [name, marks] : groups) {
    std::ranges::stable_sort(marks, {}, [](const Mark& mark) { return mark.at.x; });
    const auto lower = std::ranges::count_if(marks, [](const Mark& mark) { return mark.at.x < 0; });
    const char* verb = quantity == Quantity::energy ? "saved" : "faster";
    lanes.push_back(
        {name, fmt::format("{} in {} of {}", verb, lower, marks.size()), std::move(marks)});
  }
  std::ranges::stable_sort(lanes, {},
                           [](const Lane& lane) { return lane.marks[lane.marks.size() / 2].at.x; });
  return lanes;
}

}  // namespace

Chart interval_chart(const NamedResults& results, Quantity quantity, const std::string& baseline) {
  if (results.size() > kMostLanes) return spread_chart(results, quantity, baseline);
  std::vector<Lane> lanes;
  for (const NamedResult& named : results) {
    Mark mark = lane_mark(named);
    mark.interval = plotted_interval(*named.result);
    lanes.push_back({named.name, change_summary(*named.result), {std::move(mark)}});
  }
  Chart chart = lane_chart(std::move(lanes), quantity, baseline);
  chart.mark_scale = kLargeMarks;
  return chart;
}

Chart spread_chart(const NamedResults& results, Quantity quantity, const std::string& baseline) {
  Chart chart = lane_chart(lanes_by_group(results, quantity), quantity, baseline);
  chart.mark_scale = kSmallMarks;
  chart.caption = "A mark for each comparison; nothing is averaged.";
  if (chart.lanes.size() > kMostLanes) {
    chart.caption += fmt::format(" The {} lowest of {} groups.", kMostLanes, chart.lanes.size());
    chart.lanes.resize(kMostLanes);
  }
  return chart;
}

}  // namespace ecocompute::page
