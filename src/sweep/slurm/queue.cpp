#include "sweep/slurm/queue.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "sweep/slurm/job_script.hpp"

namespace ecocompute {
namespace {

/// Polls thin out as the wait goes on, to spare the controller.
constexpr double kShortestPollS = 1;
constexpr double kLongestPollS = 60;
constexpr double kPollShareOfWait = 0.05;
constexpr double kLongestOutageS = 1800;
/// The state assumed for a task that has left the queue, and for which Slurm no longer gives one.
constexpr const char* kForgotten = "COMPLETED";

/// In an array's folder: where it was sent, unless that is the local cluster, and its job's number.
constexpr const char* kClustersName = "clusters.txt";
constexpr const char* kJobNumberName = "job.txt";

std::string read_line_file(const fs::path& file) {
  return fs::exists(file) ? std::string(trim(read_bytes(file))) : "";
}

fs::path task_log_path(const SlurmTask& task) {
  return task.script.parent_path() / fmt::format("{}.log", task.index);
}

}  // namespace

SlurmQueue::SlurmQueue(fs::path out, const Env& env)
    : out_(std::move(out)), arrays_(out_ / "slurm"), env_(env) {}

bool SlurmQueue::was_used() const { return fs::exists(arrays_); }

const std::vector<std::string>& SlurmQueue::array_cells(const fs::path& array_folder) {
  const auto [entry, is_new] = cells_by_array_.try_emplace(array_folder);
  if (is_new && fs::exists(array_folder / kJobCellsName)) {
    entry->second = split(read_bytes(array_folder / kJobCellsName), '\n');
  }
  return entry->second;
}

/// The folders of the arrays submitted so far, the latest first.
std::vector<fs::path> SlurmQueue::array_folders() const {
  std::error_code none_yet;
  std::vector<fs::path> folders{fs::directory_iterator(arrays_, none_yet), {}};
  std::ranges::sort(folders, std::greater());
  return folders;
}

void SlurmQueue::adopt(const SlurmTask& task) {
  const std::vector<std::string>& cells = array_cells(task.script.parent_path());
  if (task.index >= cells.size()) return;
  SlurmTask& known = tasks_.try_emplace(cells[task.index], task).first->second;
  if (!task.ended() || (known.ended() && task.script >= known.script)) known = task;
}

/// The queue forgets a task minutes after its end, and with it whether its time ran out.
void SlurmQueue::recall_unlisted(const std::set<std::string>& unlisted) {
  std::set<std::string> in_later_array;
  for (const fs::path& folder : array_folders()) {
    const auto job = parse_number(read_line_file(folder / kJobNumberName));
    if (!job) continue;
    const std::vector<std::string>& cells = array_cells(folder);
    std::set<std::size_t> wanted;
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const bool is_latest = in_later_array.insert(cells[index]).second;
      if (is_latest &&
          (unlisted.contains(cells[index]) || (!refreshed_ && !tasks_.contains(cells[index])))) {
        wanted.insert(index);
      }
    }
    if (wanted.empty()) continue;
    for (SlurmTask& task :
         recall_slurm_tasks(std::llround(*job), read_line_file(folder / kClustersName), env_)) {
      task.script = folder / kJobScriptName;
      if (wanted.contains(task.index)) adopt(task);
    }
  }
}

void SlurmQueue::refresh() {
  std::set<std::string> clusters;
  for (const fs::path& folder : array_folders())
    clusters.insert(read_line_file(folder / kClustersName));
  if (clusters.empty()) clusters.emplace();
  std::vector<SlurmTask> listed;
  for (const std::string& each : clusters) {
    // Release 0.1.0 noted no cluster, and followed the variable.
    const std::string named = each.empty() ? env_.variable("SLURM_CLUSTERS").value_or("") : each;
    std::ranges::move(list_slurm_tasks(named, env_), std::back_inserter(listed));
  }
  std::set<std::string> unlisted;
  for (auto& [cell, task] : tasks_) {
    if (task.ended()) continue;
    task.state = kForgotten;
    unlisted.insert(cell);
  }
  for (const SlurmTask& task : listed) {
    if (task.script.parent_path().parent_path() != arrays_) continue;
    adopt(task);
    const std::vector<std::string>& cells = array_cells(task.script.parent_path());
    if (task.index < cells.size()) unlisted.erase(cells[task.index]);
  }
  recall_unlisted(unlisted);
  refreshed_ = true;
}

void SlurmQueue::annotate(CellStatus& status) const {
  const auto found = tasks_.find(status.cell->name);
  if (found == tasks_.end() || status.state == CellState::complete) return;
  const SlurmTask& task = found->second;
  const std::string job = fmt::format("job {}_{}", task.job, task.index);
  // It has been tried without Slurm since, or before a job that never started.
  if (task.ended() && status.attempt && !status.attempt->slurm_job) return;
  if (task.state == kForgotten && status.outdated) return;
  const bool explained = (status.attempt && (status.attempt->error || status.attempt->dropped)) ||
                         (status.session && status.session->finished_utc);
  if (!task.ended()) {
    status.set(CellState::queued, fmt::format("{} is {}", job, task.state));
  } else if (task.state != kForgotten && task.state != "FAILED") {
    status.fail(fmt::format("{} ended as {}", job, task.state));
  } else if (!explained) {
    status.fail(fmt::format("{} ended without a result, and its output is in {}", job,
                            task_log_path(task).string()));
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
  return arrays_ / replace_all(env_.utc_now(), ":", "");
}

std::string SlurmQueue::cluster_option() const {
  for (const auto& [cell, task] : tasks_) {
    if (!task.ended() && !task.clusters.empty())
      return "--clusters=" + shell_quote(task.clusters) + " ";
  }
  return {};
}

void SlurmQueue::submit_array(std::span<const Task> tasks) {
  const fs::path folder = new_array_folder();
  const fs::path script = folder / kJobScriptName;
  const std::string clusters = clusters_named(submission_.sbatch_options, env_);
  std::vector<std::string> lines = submission_.sbatch_options;
  const auto exported = take_exported_secrets(lines);
  if (sizes_jobs_)
    std::ranges::move(resource_options(tasks, lines, env_), std::back_inserter(lines));
  std::string cells;
  for (const Task& task : tasks) cells += task.cell().name + "\n";
  if (!clusters.empty()) write_atomically(folder / kClustersName, clusters + "\n");
  write_atomically(folder / kJobCellsName, cells);
  write_atomically(folder / kJobPlanName, plan_text_);
  write_atomically(script, job_script(folder, out_, lines, submission_.check_fit, env_));

  const auto limit = submission_.most_at_once;
  std::vector<std::string> options{
      fmt::format("--array=0-{}{}", tasks.size() - 1, limit ? fmt::format("%{}", *limit) : ""),
      fmt::format("--output={}/%a.log", replace_all(folder.string(), "%", "%%")),
      "--open-mode=append"};
  if (!clusters.empty()) options.push_back("--clusters=" + clusters);
  // The limit holds for each array, so they must take turns.
  if (const auto live = live_jobs(); limit && !live.empty()) {
    options.push_back(fmt::format("--dependency=afterany:{}", *live.rbegin()));
  }
  auto environment = secret_variables_in(plan_text_);
  environment.insert(exported.begin(), exported.end());
  long long job = 0;
  try {
    job = submit_to_slurm(options, script, environment, env_);
  } catch (const SlurmRefusal&) {
    fs::remove_all(folder);
    throw;
  }
  write_atomically(folder / kJobNumberName, fmt::format("{}\n", job));
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    tasks_[tasks[index].cell().name] = {job, index, "PENDING", "None", script, clusters};
    annotate(*tasks[index].status);
  }
  env_.note(fmt::format("Submitted job array {}, with {} cell{}.", job, tasks.size(),
                        tasks.size() == 1 ? "" : "s"));
}

/// Limits come from the association, the QOS and the partition, and count the user's other jobs
/// too. So they are found by halving, and not by asking.
std::optional<Error> SlurmQueue::submit_backlog(std::size_t most) {
  while (!backlog_.empty()) {
    const std::size_t count = std::min({most, largest_array_, backlog_.size()});
    try {
      submit_array(std::span(backlog_).first(count));
      backlog_.erase(backlog_.begin(), backlog_.begin() + static_cast<std::ptrdiff_t>(count));
    } catch (const SlurmRefusal& refusal) {
      if (refusal.reason == SlurmRefusal::Reason::too_many_jobs) {
        if (count == 1)
          return measurement_failed(refusal.what(),
                                    "Slurm limits how many jobs you may have in the queue. Run the "
                                    "same command again once some of your other jobs have ended.");
        most = count / 2;
        continue;
      }
      const auto ours =
          resource_options(std::span(backlog_).first(count), submission_.sbatch_options, env_);
      if (!std::exchange(sizes_jobs_, false) || ours.empty()) throw;
      env_.warn(
          fmt::format("Slurm refused jobs that ask for {}, so they get the cluster's defaults. If "
                      "cells run out of "
                      "memory, ask for more with --sbatch.",
                      fmt::join(ours, " ")));
    }
  }
  return std::nullopt;
}

void SlurmQueue::submit(const SweepPlan& plan, const std::vector<Task>& tasks,
                        const Submission& submission) {
  if (tasks.empty()) return;
  plan_text_ = to_text(plan.source);
  submission_ = submission;
  backlog_ = tasks;
  largest_array_ = largest_slurm_array(clusters_named(submission.sbatch_options, env_), env_);
  const auto refusal = submit_backlog(tasks.size());
  if (refusal && live_jobs().empty()) throw Error(*refusal);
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
  if (!backlog_.empty()) parts.push_back(fmt::format("{} to submit", backlog_.size()));
  return fmt::format("Slurm jobs: {}", fmt::join(parts, ", "));
}

void SlurmQueue::show_progress(SweepProgress& progress, bool is_first_look) {
  int running = 0;
  for (const auto& [cell, task] : tasks_) {
    // A cell that waits to be submitted may still have the ended job of an earlier attempt.
    if (task.ended() && !watched_.contains(cell)) continue;
    watched_.insert(cell);
    if (task.ended()) {
      progress.finish(cell, task.state == "COMPLETED");
    } else if (task.state == "PENDING") {
      progress.put_back(cell);
    } else {
      ++running;
      if (!progress.is_running(cell)) progress.start(cell, !is_first_look);
    }
  }
  Status status = progress.status(queue_line(), std::max(running, running_before_));
  // Nobody can tell how long a job will wait for its turn.
  if (running == 0) status.seconds_left.reset();
  running_before_ = running;
  env_.status(status);
}

void SlurmQueue::wait(SweepProgress progress) {
  bool is_first_look = true;
  const Stopwatch waited(env_.clock());
  Stopwatch since_answer(env_.clock());
  bool in_outage = false;
  Stopwatch since_live(env_.clock());
  while (!live_jobs().empty() || !backlog_.empty()) {
    const auto live_tasks = [&]() -> std::size_t {
      return std::ranges::count_if(tasks_, [](const auto& each) { return !each.second.ended(); });
    };
    const std::size_t live_before = live_tasks();
    show_progress(progress, std::exchange(is_first_look, false));
    env_.pause(std::clamp(waited.seconds() * kPollShareOfWait, kShortestPollS, kLongestPollS));
    try {
      refresh();
      since_answer.restart();
      in_outage = false;
    } catch (const Error& error) {
      if (error.code() == ExitCode::interrupted) throw;
      if (in_outage && since_answer.seconds() > kLongestOutageS) throw;
      if (in_outage) continue;
      in_outage = true;
      env_.warn(std::string("Slurm does not answer, so the sweep will keep asking for half an "
                            "hour. The cause: ") +
                error.what());
    }
    if (in_outage) continue;
    // Twice what has just ended, so that room which other jobs have left is found too.
    const auto refusal = submit_backlog(
        std::max<std::size_t>(1, 2 * (live_before - std::min(live_before, live_tasks()))));
    if (!live_jobs().empty()) since_live.restart();
    if (refusal && since_live.seconds() > kLongestOutageS) throw Error(*refusal);
  }
}

}  // namespace ecocompute
