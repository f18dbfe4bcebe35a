#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/file/file_lock.hpp"
#include "base/file/user_file.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "formats/session_file.hpp"
#include "render/page/page.hpp"
#include "sweep/cell_inputs.hpp"
#include "sweep/cell_run.hpp"
#include "sweep/local_runner.hpp"
#include "sweep/output.hpp"
#include "sweep/preparation.hpp"
#include "sweep/results.hpp"
#include "sweep/slurm/job_script.hpp"
#include "sweep/tasks.hpp"

namespace ecocompute {
namespace {

constexpr const char* kSweepLockName = ".sweep.lock";

fs::path checked_folder(const fs::path& out) {
  if (out.empty()) return out;
  if (fs::exists(out) && !fs::is_directory(out)) {
    throw usage_error("--out " + out.string() + " is a file",
                      "Name a folder for the sweep's results.");
  }
  if (fs::exists(out / kSessionFileName)) {
    throw usage_error(out.string() +
                          " holds the results of `ecocompute measure`, and a sweep would overwrite "
                          "their report.html",
                      "Choose another folder with --out.");
  }
  const fs::path folder = fs::weakly_canonical(fs::absolute(out));
  return folder.has_filename() ? folder : folder.parent_path();
}

bool lets_the_card_choose_python(const Cell& cell) {
  const Plan& plan = cell.plan;
  return engine_named(plan.engine) == kTransformers && !plan.python && !plan.stack && !plan.preset;
}

/// In a sweep's own folder, the merge sets aside what was edited. Any other folder is left alone.
void require_no_foreign_results(const fs::path& out, const SweepPlan& plan) {
  const auto has_folder = [&](const Cell& cell) { return fs::exists(out / cell.name); };
  if (fs::exists(out / kSweepLockName) || std::ranges::any_of(plan.cells, has_folder)) return;
  for (const char* name : {kResultsFileName, kPageFileName}) {
    if (!holds_users_data(out / name)) continue;
    throw usage_error(fmt::format("{} already holds {}", out.string(), name),
                      "Choose another folder with --out. Nothing has been overwritten.");
  }
}

FileLock lock_folder(const fs::path& out) {
  auto lock = FileLock::try_acquire(out / kSweepLockName);
  if (!lock) {
    throw usage_error("another sweep is running in " + out.string(),
                      "Wait for it to end, or choose another folder with --out. To see how far it "
                      "has come, add --merge.");
  }
  return std::move(*lock);
}

}  // namespace

Sweep::Sweep(SweepPlan plan, SweepOptions options, const Env& env)
    : plan_(std::move(plan)),
      options_(std::move(options)),
      env_(env),
      published_(plan_.dataset),
      allocations_(options_.cards, env),
      queue_(options_.out = checked_folder(options_.out), env) {
  for (const auto& [name, earlier] : keep_earlier_names(plan_.cells, options_.out))
    plan_.source[kEarlierNamesKey][name] = earlier;
  options_.sbatch.insert(options_.sbatch.begin(), plan_.sbatch.begin(), plan_.sbatch.end());
  if (options_.gpu || options_.slurm) {
    remote_allocation_.push_back(options_.gpu ? allocation_named(*options_.gpu) : Allocation{});
  }
}

void Sweep::check_for_slurm() const {
  check_sbatch_options(options_.sbatch);
  if (std::ranges::any_of(plan_.cells,
                          [](const Cell& cell) { return !cell.plan.devices.empty(); })) {
    throw usage_error("the plan names a `device`, but Slurm chooses each job's card",
                      "Remove `device` from the plan. To ask for a kind of card, use "
                      "--sbatch=--gres=gpu:KIND:1.");
  }
  if (options_.out.string().find_first_of("\\\n") != std::string::npos) {
    throw usage_error("Slurm cannot write to a path with a backslash or a line break in it",
                      "Choose another --out.");
  }
  if (std::ranges::any_of(plan_.cells, lets_the_card_choose_python)) {
    env_.warn(
        "A job may have to install its own Python environment, because the default one depends on "
        "the card and its driver. If the nodes have no internet access, set `stack` or `python` in "
        "the plan.");
  }
  if (plan_.restart_between_sessions) {
    env_.warn(
        "Under Slurm, `restart_between_sessions` has no effect, because a job cannot restart its "
        "node. Sessions with the same value in the column `boot` of results.csv had no restart "
        "between them.");
  }
}

/// Slurm is asked only if it is installed, since its jobs' results can be read on any machine.
void Sweep::ask_slurm_if_used() {
  if (options_.out.empty() || !queue_.was_used() || !slurm_is_installed(env_)) return;
  try {
    queue_.refresh();
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    env_.warn(std::string("Slurm did not answer, so cells whose jobs are still queued may be shown "
                          "as not started. The cause: ") +
              error.what());
  }
}

/// Only a cell that was queued can have changed behind our back, so the rest are read once.
void Sweep::update_statuses() {
  const bool first_time = statuses_.empty();
  if (first_time) {
    for (const Cell& cell : plan_.cells) statuses_.push_back({.cell = &cell});
  }
  if (options_.out.empty()) return;
  std::vector<CellStatus*> stale;
  for (CellStatus& status : statuses_) {
    if (first_time || status.state == CellState::queued) stale.push_back(&status);
  }
  reread_cell_statuses(stale, options_.out);
  for (CellStatus* status : stale) queue_.annotate(*status);
}

void Sweep::find_tasks() {
  for (const std::string& warning : plan_.warnings) env_.warn(warning);
  update_statuses();
  const auto find_allocations = [&](const Plan& plan) -> const std::vector<Allocation>& {
    return remote_allocation_.empty() ? allocations_.candidates(plan) : remote_allocation_;
  };
  tasks_ = make_tasks(plan_, statuses_,
                      {.find_allocations = find_allocations,
                       .check_fit = options_.check_fit,
                       .await_restart = plan_.restart_between_sessions && !options_.slurm},
                      env_);
}

int Sweep::parallelism() const {
  if (!remote_allocation_.empty()) return options_.most_at_once.value_or(1);
  const int parallelism = count_parallel_tasks(tasks_);
  return std::min(parallelism, options_.most_at_once.value_or(parallelism));
}

void Sweep::dry_run() {
  if (options_.slurm) check_for_slurm();
  ask_slurm_if_used();
  find_tasks();
  std::erase_if(tasks_, [&](const Task& task) {
    const auto missing = missing_input(task.cell().plan, env_);
    if (missing) task.status->fail(*missing);
    return missing.has_value();
  });
}

void Sweep::run() {
  if (options_.slurm) check_for_slurm();
  if (options_.slurm && !slurm_is_installed(env_)) {
    throw measurement_failed(
        "--slurm needs sbatch and squeue, which are not on PATH",
        "Run this on a login node of the cluster. To measure on this machine, leave out --slurm.");
  }
  require_no_foreign_results(options_.out, plan_);
  const FileLock lock = lock_folder(options_.out);
  // Submitting without knowing the queue could submit a cell twice.
  options_.slurm ? queue_.refresh() : ask_slurm_if_used();
  find_tasks();
  env_.note(tasks_summary(*this));
  try {
    prepare_tasks(tasks_, options_.slurm, env_);
    write_held_back(options_.out, statuses_, tasks_);
    if (options_.slurm) {
      run_on_slurm();
    } else if (!tasks_.empty()) {
      run_locally(plan_, tasks_, options_.out, options_.most_at_once.value_or(kMostSweepCells),
                  env_);
    }
  } catch (const Error& error) {
    if (error.code() != ExitCode::interrupted) throw;
  }
  if (options_.slurm) update_statuses();
  outcome_ = merge_cells(plan_, statuses_, published_, options_.out, env_);
}

void Sweep::run_on_slurm() {
  queue_.submit(plan_, tasks_, {options_.sbatch, options_.most_at_once, options_.check_fit});
  if (queue_.unsubmitted() > 0) {
    env_.note(
        fmt::format("Slurm limits how many jobs you may submit. The other {} will be submitted {}.",
                    queue_.unsubmitted(),
                    options_.detach ? "when you run this again" : "as the first ones end"));
  }
  if (options_.detach || queue_.live_jobs().empty()) return;
  env_.note("Waiting for the jobs. If you press Ctrl-C, they keep running.");
  SweepProgress progress(env_.clock());
  for (const Task& task : tasks_) progress.add(task.cell().name, task.expected_seconds);
  // An earlier run of the same command may have submitted some of the cells.
  for (const CellStatus& status : statuses_) {
    if (status.state == CellState::queued && !progress.has(status.cell->name))
      progress.add(status.cell->name, forecast_seconds(status, remote_allocation_.front()));
  }
  queue_.wait(std::move(progress));
}

void Sweep::merge() {
  if (!fs::exists(options_.out)) {
    throw unreadable_input(
        "there is no sweep in " + options_.out.string(),
        "Check the folder in --out. To start a new sweep there, leave out --merge.");
  }
  require_no_foreign_results(options_.out, plan_);
  ask_slurm_if_used();
  update_statuses();
  recall_held_back(options_.out, statuses_);
  outcome_ = merge_cells(plan_, statuses_, published_, options_.out, env_);
}

CellStatus Sweep::run_one(const std::string& cell_name) {
  const auto cell = std::ranges::find(plan_.cells, cell_name, &Cell::name);
  if (cell == plan_.cells.end()) {
    throw usage_error(
        "the plan has no cell '" + cell_name + "'",
        "A cell is one combination of the plan's settings. Use --dry-run to list their names.");
  }
  const auto find_allocation = [&] {
    return options_.slurm ? allocation_of_job(cell->plan, env_)
                          : allocations_.candidates(cell->plan).front();
  };
  return run_cell(*cell, {options_.out, find_allocation, options_.check_fit, options_.slurm}, env_);
}

ExitCode Sweep::exit_code() const {
  if (env_.stop_requested()) return ExitCode::interrupted;
  const auto is_dropped = [](const CellStatus& status) {
    return status.state == CellState::dropped;
  };
  const bool any_failed = std::ranges::any_of(statuses_, [](const CellStatus& status) {
    return status.state == CellState::failed || status.state == CellState::partial;
  });
  return any_failed || std::ranges::all_of(statuses_, is_dropped) ? ExitCode::measurement_failed
                                                                  : ExitCode::done;
}

}  // namespace ecocompute
