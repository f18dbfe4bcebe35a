#include "sweep/held_back.hpp"

#include <map>
#include <set>

#include "core/json.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

/// A format line, then a JSON object a line: a plan has more cells than a document may have keys.
constexpr const char* kHeldBackName = ".held-back.jsonl";
constexpr std::string_view kHeldBackHeading = "{\"format\":\"ecocompute-held-back/1\"}\n";
constexpr std::size_t kLargestHeldBack = std::size_t{256} << 20;

bool is_under_way(const CellStatus& status) {
  return status.state == CellState::complete || status.state == CellState::queued;
}

}  // namespace

void write_held_back(const fs::path& out, const std::vector<CellStatus>& statuses,
                     const std::vector<Task>& tasks) {
  std::set<const CellStatus*> started;
  for (const Task& task : tasks) started.insert(task.status);
  std::string lines(kHeldBackHeading);
  for (const CellStatus& status : statuses) {
    if (is_under_way(status) || started.contains(&status)) continue;
    const Json entry{
        {"cell", status.cell->name}, {"status", name_of(status.state)}, {"reason", status.reason}};
    lines += trim(to_line(entry));
    lines += '\n';
  }
  write_atomically(out / kHeldBackName, lines);
}

void recall_held_back(const fs::path& out, std::vector<CellStatus>& statuses) {
  if (!fs::exists(out / kHeldBackName)) return;
  const std::string lines = read_bytes(out / kHeldBackName, kLargestHeldBack);
  if (!lines.starts_with(kHeldBackHeading)) return;
  std::map<std::string, Json> entries;
  for (const std::string& line : split(lines, '\n')) {
    Json entry = Json::parse(line, nullptr, false);
    if (const auto cell = find_string(entry, "cell")) entries[*cell] = std::move(entry);
  }
  for (CellStatus& status : statuses) {
    const auto entry = entries.find(status.cell->name);
    if (entry == entries.end() || is_under_way(status)) continue;
    for (const CellState state :
         {CellState::dropped, CellState::awaiting_restart, CellState::failed, CellState::partial}) {
      if (find_string(entry->second, "status") != name_of(state)) continue;
      status.set(state, find_string(entry->second, "reason").value_or(""));
    }
  }
}

}  // namespace ecocompute
