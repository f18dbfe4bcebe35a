#include "sweep/slurm_queue.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/clock.hpp"
#include "io/interrupt.hpp"
#include "sweep/job_script.hpp"

namespace ecocompute {
namespace {

/// Polls thin out as the wait goes on, to spare the controller.
constexpr double kShortestPollS = 1;
constexpr double kLongestPollS = 60;
constexpr double kPollShareOfWait = 0.05;
constexpr double kLongestOutageS = 1800;
/// A task that has left the queue, for which Slurm no longer gives a state.
constexpr const char* kForgotten = "COMPLETED";

fs::path log_of(const SlurmTask& task) {
  return task.script.parent_path() / fmt::format("{}.log", task.index);
}

}  // namespace

SlurmQueue::SlurmQueue(fs::path out, Progress& progress)
    : out_(std::move(out)), arrays_(out_ / "slurm"), progress_(progress) {}

bool SlurmQueue::was_used() const { return fs::exists(arrays_); }

const std::vector<std::string>& SlurmQueue::cells_of(const fs::path& array_folder) {
  const auto [entry, is_new] = cells_by_array_.try_emplace(array_folder);
  if (is_new && fs::exists(array_folder / kJobCellsName)) {
    entry->second = split(read_bytes(array_folder / kJobCellsName), '\n');
  }
  return entry->second;
}

void SlurmQueue::refresh() {
  const std::vector<SlurmTask> listed = list_slurm_tasks();
  for (auto& [cell, task] : tasks_) {
    if (!task.ended()) task.state = kForgotten;
  }
  for (const SlurmTask& task : listed) {
    if (task.script.parent_path().parent_path() != arrays_) continue;
    const std::vector<std::string>& cells = cells_of(task.script.parent_path());
    if (task.index >= cells.size()) continue;
    SlurmTask& known = tasks_.try_emplace(cells[task.index], task).first->second;
    if (!task.ended() || (known.ended() && task.job >= known.job)) known = task;
  }
}

void SlurmQueue::annotate(CellStatus& status) const {
  const auto found = tasks_.find(status.cell->name);
  if (found == tasks_.end() || status.state == CellState::complete) return;
  const SlurmTask& task = found->second;
  const std::string job = fmt::format("job {}_{}", task.job, task.index);
  const bool explained = (status.attempt && (status.attempt->error || status.attempt->dropped)) ||
                         (status.session && status.session->finished_utc);
  if (!task.ended()) {
    status.set(CellState::queued, fmt::format("{} is {}", job, task.state));
  } else if (task.state != kForgotten && task.state != "FAILED") {
    status.fail(fmt::format("{} ended as {}", job, task.state));
  } else if (!explained) {
    status.fail(fmt::format("{} ended without a result; see {}", job, log_of(task).string()));
  }
}

std::set<long long> SlurmQueue::live_jobs() const {
  std::set<long long> jobs;
  for (const auto& [cell, task] : tasks_) {
    if (!task.ended()) jobs.insert(task.job);
  }
  return jobs;
}

fs::path SlurmQueue::new_array_folder() const {
  // Named by the time, so that jobs of a deleted sweep in the same place are not taken for ours.
  return arrays_ / replace_all(utc_now(), ":", "");
}

void SlurmQueue::submit(const SweepPlan& plan, const std::vector<Task>& tasks,
                        const Submission& submission) {
  if (tasks.empty()) return;
  const std::size_t largest = largest_slurm_array();
  std::optional<long long> previous;
  for (std::size_t first = 0; first < tasks.size(); first += largest) {
    const auto part = std::span(tasks).subspan(first, std::min(largest, tasks.size() - first));
    const fs::path folder = new_array_folder();
    const fs::path script = folder / kJobScriptName;
    std::string cells;
    for (const Task& task : part) cells += task.cell().name + "\n";
    write_atomically(folder / kJobCellsName, cells);
    write_atomically(folder / kJobPlanName, to_text(plan.source));
    write_atomically(script, job_script(folder, out_, submission.sbatch_options,
                                        submission.check_fit, submission.program));

    const auto limit = submission.most_at_once;
    std::vector<std::string> options{
        fmt::format("--array=0-{}{}", part.size() - 1, limit ? fmt::format("%{}", *limit) : ""),
        fmt::format("--output={}/%a.log", replace_all(folder.string(), "%", "%%")),
        "--open-mode=append"};
    // The limit holds for each array, so they must take turns.
    if (limit && previous) options.push_back(fmt::format("--dependency=afterany:{}", *previous));
    previous = submit_to_slurm(options, script);
    for (std::size_t index = 0; index < part.size(); ++index) {
      tasks_[part[index].cell().name] = {*previous, index, "PENDING", "None", script};
      annotate(*part[index].status);
    }
    progress_.note(fmt::format("Submitted job array {}, with {} cell{}.", *previous, part.size(),
                               part.size() == 1 ? "" : "s"));
  }
}

std::string SlurmQueue::queue_line() const {
  std::map<std::string, int> counts;
  for (const auto& [cell, task] : tasks_) {
    const bool has_reason = task.state == "PENDING" && task.reason != "None";
    ++counts[task.ended() ? "ended"
                          : lower(task.state) + (has_reason ? " (" + task.reason + ")" : "")];
  }
  std::vector<std::string> parts;
  for (const auto& [state, count] : counts) parts.push_back(fmt::format("{} {}", count, state));
  return fmt::format("Slurm: {}", fmt::join(parts, ", "));
}

void SlurmQueue::wait() {
  const Stopwatch waited;
  Stopwatch since_answer;
  bool in_outage = false;
  while (!live_jobs().empty()) {
    progress_.status(queue_line());
    pause_for(std::clamp(waited.seconds() * kPollShareOfWait, kShortestPollS, kLongestPollS));
    try {
      refresh();
      since_answer = {};
      in_outage = false;
    } catch (const Error& error) {
      if (error.code() == ExitCode::interrupted) throw;
      if (in_outage && since_answer.seconds() > kLongestOutageS) throw;
      if (in_outage) continue;
      in_outage = true;
      progress_.warn(std::string("Slurm does not answer; still waiting. ") + error.what());
    }
  }
}

}  // namespace ecocompute
