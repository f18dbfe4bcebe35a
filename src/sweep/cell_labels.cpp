#include "sweep/cell_labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/setting_error.hpp"

namespace ecocompute {

CellLabels::CellLabels(const SweepPlan& plan, bool without_formats)
    : has_sessions_(plan.sessions > 1) {
  const auto cells = std::span(plan.cells).first(plan.cells_per_session());
  std::vector<std::string> labels(cells.size());
  const auto count_labels_with = [&](const std::string& flag) {
    std::set<std::string> distinct;
    for (std::size_t at = 0; at < cells.size(); ++at)
      distinct.insert(labels[at] + value(cells[at], flag));
    return distinct.size();
  };
  const std::size_t models = count_labels_with("model");
  shortens_models_ = true;
  shortens_models_ = count_labels_with("model") == models;

  std::vector<std::string> varied = plan.varied;
  std::ranges::stable_partition(varied, [](const std::string& flag) { return flag == "model"; });
  std::size_t told_apart = 1;
  for (const std::string& flag : varied) {
    if (without_formats && flag == "precision") continue;
    const std::size_t count = count_labels_with(flag);
    if (count == told_apart) continue;
    told_apart = count;
    flags_.push_back(flag);
    for (std::size_t at = 0; at < cells.size(); ++at) labels[at] += value(cells[at], flag) + "\n";
  }
}

std::string CellLabels::value(const Cell& cell, const std::string& flag) const {
  const auto found = cell.settings.find(flag);
  if (found == cell.settings.end()) return "default";
  const std::string text = fmt::to_string(fmt::join(found->second, ","));
  if (text.empty()) return "true";
  const std::string last_part = text.substr(text.rfind('/') + 1);
  return flag == "model" && shortens_models_ && !last_part.empty() ? last_part : text;
}

std::vector<std::string> CellLabels::headings() const {
  std::vector<std::string> keys;
  for (const std::string& flag : flags_) keys.push_back(as_key(flag));
  if (has_sessions_) keys.emplace_back("session");
  return keys;
}

std::vector<std::string> CellLabels::values(const Cell& cell) const {
  std::vector<std::string> texts;
  for (const std::string& flag : flags_) texts.push_back(value(cell, flag));
  if (has_sessions_) texts.push_back(std::to_string(cell.session));
  return texts;
}

std::string CellLabels::title(const Cell& cell) const {
  const std::vector<std::string> keys = headings();
  std::vector<std::string> parts = values(cell);
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (keys[at] != "model") parts[at].insert(0, keys[at] + "=");
  }
  return parts.empty() ? cell.name : fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace ecocompute
