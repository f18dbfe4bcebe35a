#include "sweep/agenda.hpp"

#include <algorithm>

#include "advice/pace.hpp"
#include "protocol/forecast.hpp"
#include "study/plan_flags.hpp"
#include "sweep/sizing.hpp"

namespace ecocompute {
namespace {

double forecast_seconds(const CellStatus& status, const Allocation& allocation) {
  const auto left_of = [&](const Session& of) {
    return Forecast(of, allocation.on_cpu, modelled_steps(of, allocation.cards)).seconds_left();
  };
  if (status.session) return left_of(*status.session);
  Session session{.plan = status.cell->plan};
  fit_defaults(session.plan, read_plan_request(status.cell->settings), allocation.on_cpu,
               allocation.has_sensor);
  for (const Arm& arm : session.plan.arms) {
    session.arms.push_back({.arm = arm.label, .file_bytes = weight_bytes(session.plan, arm)});
    if (!session.plan.quality) session.arms.back().quality_missing = "it was not asked for";
  }
  return left_of(session);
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

std::vector<Task> make_agenda(const SweepPlan& plan, std::vector<CellStatus>& statuses,
                              const AgendaRules& rules, const Env& env) {
  const std::string boot = attempt_here(env).boot;
  std::vector<Task> tasks;
  for (std::size_t index = 0; index < statuses.size(); ++index) {
    CellStatus& status = statuses[index];
    if (status.state == CellState::complete || status.state == CellState::queued) continue;
    const Cell& cell = *status.cell;
    Task task{.status = &status};
    std::optional<std::string> misfit;
    for (const Allocation& allocation : rules.allocations_for(cell.plan)) {
      if (rules.check_fit) misfit = why_it_cannot_fit(cell.plan, allocation.cards);
      if (!misfit) task.allocations.push_back(&allocation);
    }
    if (task.allocations.empty()) {
      status.set(CellState::dropped, misfit.value_or(""));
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

int count_lanes(const std::vector<Task>& tasks) {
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

double expected_seconds(const std::vector<Task>& tasks, int lanes) {
  double total = 0;
  double longest = 0;
  for (const Task& task : tasks) {
    total += task.expected_seconds;
    longest = std::max(longest, task.expected_seconds);
  }
  return std::max(longest, total / lanes);
}

}  // namespace ecocompute
