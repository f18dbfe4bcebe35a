#include "sweep/tasks.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "advice/physics/expected_speed.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "measure/planning.hpp"
#include "measure/protocol/schedule.hpp"
#include "sweep/cell_inputs.hpp"

namespace ecocompute {
namespace {

/// A format line, then a JSON object a line: a plan has more cells than a document may have keys.
constexpr const char* kHeldBackName = ".held-back.jsonl";
constexpr std::string_view kHeldBackHeading = "{\"format\":\"ecocompute-held-back/1\"}\n";
constexpr std::size_t kLargestHeldBack = std::size_t{256} << 20;

bool is_under_way(const CellStatus& status) {
  return status.state == CellState::complete || status.state == CellState::queued;
}

/// A session that has begun can only go on where it began, so it keeps that allocation if it may.
void keep_earlier_allocation(Task& task) {
  const auto& session = task.status->session;
  if (!session || session->sensor.devices.empty()) return;
  const auto earlier = std::ranges::find(task.allocations, session->sensor.devices.front().uuid,
                                         &Allocation::device);
  if (earlier != task.allocations.end() && std::ranges::any_of(session->runs, &Run::ok)) {
    task.allocations = {*earlier};
  }
}

bool needs_restart(const CellStatus& earlier, const std::string& boot) {
  return earlier.state != CellState::complete || (earlier.attempt && earlier.attempt->boot == boot);
}

}  // namespace

double forecast_seconds(const CellStatus& status, const Allocation& allocation) {
  const auto remaining_seconds = [&](const Session& of) {
    return Forecast(of, allocation.on_cpu, modelled_steps(of, allocation.cards)).seconds_left();
  };
  if (status.session) return remaining_seconds(*status.session);
  Session session{.plan = status.cell->plan};
  fit_defaults(session.plan, read_plan_request(status.cell->settings), allocation.on_cpu,
               allocation.has_sensor);
  for (const Arm& arm : session.plan.arms) {
    session.arms.push_back({.arm = arm.label, .file_bytes = weight_bytes(session.plan, arm)});
    if (!session.plan.quality) session.arms.back().quality_missing = "it was not asked for";
  }
  return remaining_seconds(session);
}

std::vector<Task> make_tasks(const SweepPlan& plan, std::vector<CellStatus>& statuses,
                             const TaskRules& rules, const Env& env) {
  const std::string boot = attempt_here(env).boot;
  std::vector<Task> tasks;
  for (std::size_t index = 0; index < statuses.size(); ++index) {
    CellStatus& status = statuses[index];
    if (is_under_way(status)) continue;
    const Cell& cell = *status.cell;
    Task task{.status = &status};
    std::optional<std::string> why_too_large;
    for (const Allocation& allocation : rules.find_allocations(cell.plan)) {
      if (rules.check_fit) why_too_large = why_it_cannot_fit(cell.plan, allocation.cards);
      if (!why_too_large) task.allocations.push_back(&allocation);
    }
    if (task.allocations.empty()) {
      status.set(CellState::dropped, why_too_large.value_or(""));
    } else if (rules.await_restart && cell.session > 1 &&
               needs_restart(statuses[index - plan.cells_per_session()], boot)) {
      status.set(CellState::awaiting_restart, "");
    } else {
      keep_earlier_allocation(task);
      task.expected_seconds = forecast_seconds(status, *task.allocations.front());
      tasks.push_back(std::move(task));
    }
  }
  return tasks;
}

int count_parallel_tasks(const std::vector<Task>& tasks) {
  std::vector<const Allocation*> apart;
  for (const Task& task : tasks) {
    const auto free = std::ranges::find_if(task.allocations, [&](const Allocation* allocation) {
      return std::ranges::none_of(
          apart, [&](const Allocation* taken) { return allocation->collides_with(*taken); });
    });
    if (free != task.allocations.end()) apart.push_back(*free);
  }
  return std::max(1, static_cast<int>(apart.size()));
}

double expected_seconds(const std::vector<Task>& tasks, int parallelism) {
  double total = 0;
  double longest = 0;
  for (const Task& task : tasks) {
    total += task.expected_seconds;
    longest = std::max(longest, task.expected_seconds);
  }
  return std::max(longest, total / parallelism);
}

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
      status.set(state, string_or_empty(entry->second, "reason"));
    }
  }
}

}  // namespace ecocompute
