#include "sweep/local_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <utility>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"
#include "sweep/cell_labels.hpp"
#include "sweep/cell_messages.hpp"
#include "sweep/output.hpp"
#include "sweep/progress.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsPerRound = 0.25;

struct Child {
  Child(const Task& its_task, const Allocation& its_allocation, const Command& command,
        const Env& env)
      : task(its_task), allocation(its_allocation), process(command, env) {}

  const Task& task;
  const Allocation& allocation;
  ChildProcess process;
  /// What it last said that it was doing.
  std::string activity = "starting";
  /// Whether it waits for another process, which says nothing of how long cells take.
  bool is_waiting = false;
};

/// A disk or a quota that is full would fail every cell that follows.
void require_room(const fs::path& out) {
  const fs::path probe = out / ".probe";
  try {
    write_atomically(probe, std::string(std::size_t{1} << 16, ' '));
  } catch (const Error& error) {
    throw unreadable_input(
        error.what(), "Free some space, and then run the same command. Finished cells are kept.");
  }
  fs::remove(probe);
}

/// Whether the cell's folder says why its process did not complete it.
bool is_explained(const CellStatus& status, const ChildProcess& process) {
  if (status.attempt && status.attempt->error) return true;
  return status.session && status.session->finished_utc &&
         process.exit_code() == static_cast<int>(ExitCode::measurement_failed);
}

class LocalRunner {
 public:
  LocalRunner(const SweepPlan& plan, const std::vector<Task>& tasks, fs::path plan_copy,
              fs::path out, int most_at_once, const Env& env)
      : labels_(plan),
        plan_copy_(std::move(plan_copy)),
        variables_(secret_variables_in(read_bytes(plan_copy_))),
        out_(std::move(out)),
        most_at_once_(most_at_once),
        parallelism_(std::min(most_at_once, count_parallel_tasks(tasks))),
        env_(env),
        progress_(env.clock()) {
    variables_[kReportToSweepVariable] = "1";
    for (const Task& task : tasks) {
      waiting_.push_back(&task);
      progress_.add(task.cell().name, task.expected_seconds);
    }
  }

  LocalRunner(const LocalRunner&) = delete;
  LocalRunner& operator=(const LocalRunner&) = delete;

  void run() {
    start_what_can_start();
    while (!children_.empty()) {
      show_progress();
      for (Child& child : children_) listen(child);
      const auto ended = std::ranges::find_if(
          children_, [](const Child& child) { return child.process.exit_code().has_value(); });
      if (ended == children_.end()) continue;
      finish(*ended);
      children_.erase(ended);
      start_what_can_start();
    }
  }

  /// Ends the children, and notes how far they came.
  void stop() {
    while (!children_.empty()) {
      CellStatus& status = *children_.front().task.status;
      children_.pop_front();
      status = read_cell_status(*status.cell, out_);
    }
  }

 private:
  const Allocation* free_allocation(const Task& task) const {
    const auto allocation =
        std::ranges::find_if(task.allocations, [&](const Allocation* candidate) {
          return std::ranges::none_of(children_, [&](const Child& child) {
            return child.allocation.collides_with(*candidate);
          });
        });
    return allocation == task.allocations.end() ? nullptr : *allocation;
  }

  void start_what_can_start() {
    for (auto task = waiting_.begin();
         task != waiting_.end() && std::ssize(children_) < most_at_once_;) {
      const Allocation* allocation = free_allocation(**task);
      if (allocation != nullptr) start(**task, *allocation);
      task = allocation != nullptr ? waiting_.erase(task) : std::next(task);
    }
  }

  void start(const Task& task, const Allocation& allocation) {
    Command command{{executable_path().string(), "sweep", plan_copy_.string(), "--out",
                     out_.string(), "--cell", task.cell().name, "--ignore-fit"},
                    variables_};
    if (allocation.device) command.arguments.push_back("--cards=" + *allocation.device);
    children_.emplace_back(task, allocation, command, env_);
    progress_.start(task.cell().name);
    env_.step(fmt::format("Starting {}{}.", labels_.title(task.cell()),
                          allocation.device ? " on " + allocation.device->substr(0, 12) : ""));
  }

  /// A child that talks without a pause must not keep the others, or the status, waiting.
  void listen(Child& child) {
    const double share_s = kSecondsPerRound / static_cast<double>(children_.size());
    const Stopwatch listened(env_.clock());
    while (const auto line = child.process.read_line(std::max(0.0, share_s - listened.seconds()))) {
      if (const auto message = parse_cell_message(*line)) relay(child, *message);
    }
  }

  /// Hundreds of cells give the same warnings, so each is shown once; every cell's log has all.
  void relay(Child& child, const CellMessage& message) {
    const Cell& cell = child.task.cell();
    const std::string& text = message.text;
    const bool says_waiting = text.starts_with("Waiting");
    if (!says_waiting && std::exchange(child.is_waiting, false)) progress_.start(cell.name);
    if (message.kind == CellMessage::Kind::status) {
      if (!text.empty()) child.activity = text;
      if (message.seconds_left) progress_.report(cell.name, *message.seconds_left);
    } else if (message.kind == CellMessage::Kind::warning) {
      if (warned_.insert(text).second) env_.warn(labels_.title(cell) + ": " + text);
    } else if (says_waiting || text.starts_with("Resuming")) {
      child.is_waiting = says_waiting;
      env_.note(labels_.title(cell) + ": " + text);
    }
  }

  void show_progress() {
    const std::size_t ended = progress_.finished_cells();
    env_.status(progress_.status(children_.size() == 1
                                     ? fmt::format("Cell {} of {}: {}", ended + 1,
                                                   progress_.cells(), children_.front().activity)
                                     : fmt::format("{} of {} cells done, {} running", ended,
                                                   progress_.cells(), children_.size()),
                                 parallelism_));
  }

  void finish(Child& child) {
    listen(child);
    const Cell& cell = child.task.cell();
    CellStatus& status = *child.task.status;
    status = read_cell_status(cell, out_);
    const bool completed = status.state == CellState::complete;
    if (!completed && !is_explained(status, child.process)) {
      status.fail(
          fmt::format("its process {}{}", child.process.describe_exit(), child.process.log_tail()));
    }
    progress_.finish(cell.name, completed);
    std::string line = fmt::format("[{}/{}] {}", progress_.finished_cells(), progress_.cells(),
                                   cell_sentences(labels_.title(cell), status));
    if (progress_.finished_cells() < progress_.cells()) {
      line += fmt::format(" The sweep has about {} left.",
                          format_duration(progress_.status("", parallelism_).seconds_left.value()));
    }
    completed ? env_.step(line) : env_.note(line);
    if (!completed) require_room(out_);
  }

  CellLabels labels_;
  fs::path plan_copy_;
  /// For the children, on top of our own: the plan's secrets, and the request to report to us.
  std::map<std::string, std::string> variables_;
  fs::path out_;
  int most_at_once_;
  /// How many cells the cards can really run at once.
  int parallelism_;
  Env env_;
  SweepProgress progress_;
  std::list<const Task*> waiting_;
  std::list<Child> children_;
  std::set<std::string> warned_;
};

}  // namespace

void run_locally(const SweepPlan& plan, const std::vector<Task>& tasks, const fs::path& out,
                 int most_at_once, const Env& env) {
  // Children read a copy, so the user may edit the plan meanwhile.
  const fs::path plan_copy = out / ".plan.json";
  write_atomically(plan_copy, to_text(plan.source));
  LocalRunner runner(plan, tasks, plan_copy, out, most_at_once, env);
  try {
    runner.run();
  } catch (const Error&) {
    runner.stop();
    throw;
  }
}

}  // namespace ecocompute
