#include "sweep/local_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"
#include "sweep/output.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsPerRound = 0.25;

struct Child {
  Child(const Task& its_task, const Allocation& its_allocation, const Command& command,
        const Env& env)
      : task(its_task), allocation(its_allocation), process(command, env), age(env.clock()) {}

  const Task& task;
  const Allocation& allocation;
  ChildProcess process;
  Stopwatch age;
  /// The last error that it printed.
  std::string error;
};

/// A disk or a quota that is full would fail every cell that follows.
void require_room(const fs::path& out) {
  const fs::path probe = out / ".probe";
  try {
    write_atomically(probe, std::string(std::size_t{1} << 16, ' '));
  } catch (const Error& error) {
    throw unreadable_input(error.what(),
                           "Free some space, then run the same command: finished cells are kept.");
  }
  fs::remove(probe);
}

class LocalRunner {
 public:
  LocalRunner(const std::vector<Task>& tasks, fs::path plan_copy, fs::path out, int most_at_once,
              const Env& env)
      : plan_copy_(std::move(plan_copy)),
        secrets_(secret_variables_in(read_bytes(plan_copy_))),
        out_(std::move(out)),
        most_at_once_(most_at_once),
        total_(tasks.size()),
        env_(env) {
    for (const Task& task : tasks) {
      waiting_.push_back(&task);
      expected_left_s_ += task.expected_seconds;
    }
  }

  LocalRunner(const LocalRunner&) = delete;
  LocalRunner& operator=(const LocalRunner&) = delete;

  void run() {
    start_what_can_start();
    while (!children_.empty()) {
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
    // The shell joins stderr to stdout, which is the stream that can be read by line.
    Command command = Command::shell(R"(exec "$0" "$@" 2>&1)");
    command.arguments.insert(command.arguments.end(),
                             {executable_path().string(), "sweep", plan_copy_.string(), "--out",
                              out_.string(), "--cell", task.cell().name, "--ignore-fit"});
    command.environment = secrets_;
    if (allocation.device) command.arguments.push_back("--cards=" + *allocation.device);
    children_.emplace_back(task, allocation, command, env_);
    env_.note(fmt::format("Starting {}{}", task.cell().name,
                          allocation.device ? " on " + allocation.device->substr(0, 12) : ""));
  }

  void listen(Child& child) {
    const double share_s = kSecondsPerRound / static_cast<double>(children_.size());
    while (const auto line = child.process.read_line(share_s)) relay(child, *line);
  }

  /// Hundreds of cells give the same warnings, so each is shown once; every cell's log has all.
  void relay(Child& child, const std::string& line) {
    const std::string& name = child.task.cell().name;
    if (line.starts_with("error: ")) child.error = line.substr(line.find(' ') + 1);
    if (line.starts_with("warning: ")) {
      const std::string warning = line.substr(line.find(' ') + 1);
      if (warned_.insert(warning).second) env_.warn(name + ": " + warning);
    } else if (line.starts_with("Waiting") || line.starts_with("Resuming")) {
      env_.note(name + ": " + line);
    } else {
      env_.status(fmt::format("{}: {}", name, trim(line)));
    }
  }

  void finish(Child& child) {
    listen(child);
    CellStatus& status = *child.task.status;
    status = read_cell_status(child.task.cell(), out_);
    const bool recorded = status.attempt && status.attempt->error;
    if (status.state != CellState::complete && !child.error.empty() && !recorded) {
      status.fail(child.error);
    } else if (status.state != CellState::complete && child.process.exit_code() > 128) {
      status.fail("its process " + child.process.describe_exit());
    }
    ++ended_;
    env_.note(fmt::format("[{}/{}] {}{}", ended_, total_, cell_line(status), time_left(child)));
    if (status.state != CellState::complete) require_room(out_);
  }

  /// The forecast, corrected by how the cells that completed compared with it.
  std::string time_left(const Child& ended) {
    expected_left_s_ -= ended.task.expected_seconds;
    if (ended.task.status->state != CellState::complete || ended_ == total_) return {};
    expected_done_s_ += ended.task.expected_seconds;
    taken_s_ += ended.age.seconds();
    if (expected_done_s_ <= 0) return {};
    const auto parallelism =
        static_cast<double>(std::min<std::size_t>(most_at_once_, total_ - ended_));
    return fmt::format("; about {} left", format_duration(expected_left_s_ * taken_s_ /
                                                          expected_done_s_ / parallelism));
  }

  fs::path plan_copy_;
  std::map<std::string, std::string> secrets_;
  fs::path out_;
  int most_at_once_;
  std::size_t total_;
  Env env_;
  std::list<const Task*> waiting_;
  std::list<Child> children_;
  std::set<std::string> warned_;
  std::size_t ended_ = 0;
  double expected_left_s_ = 0;
  double expected_done_s_ = 0;
  double taken_s_ = 0;
};

}  // namespace

void run_locally(const SweepPlan& plan, const std::vector<Task>& tasks, const fs::path& out,
                 int most_at_once, const Env& env) {
  // Children read a copy, so the user may edit the plan meanwhile.
  const fs::path plan_copy = out / ".plan.json";
  write_atomically(plan_copy, to_text(plan.source));
  LocalRunner runner(tasks, plan_copy, out, most_at_once, env);
  try {
    runner.run();
  } catch (const Error&) {
    runner.stop();
    throw;
  }
}

}  // namespace ecocompute
