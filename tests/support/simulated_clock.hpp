// A clock whose time passes only when someone sleeps, and then at once.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/clock.hpp"

namespace ecocompute {

/// It has no threads: a sleep runs each repeating task that falls due meanwhile, at its exact time.
/// So the same test always takes the same course. Only one thread may use it.
class SimulatedClock : public Clock {
 public:
  double now() const override { return now_s_; }

  TimeOfDay time_of_day() const override {
    using namespace std::chrono;
    return sys_days(2026y / October / 3) + round<microseconds>(Seconds(now_s_ - kStartS));
  }

  void sleep(double seconds) override {
    const double end_s = now_s_ + seconds;
    while (true) {
      const auto next = std::ranges::min_element(tasks_, {}, &Task::due_s);
      if (next == tasks_.end() || (*next)->due_s > end_s) break;
      now_s_ = std::max(now_s_, (*next)->due_s);
      (*next)->wake();
    }
    now_s_ = std::max(now_s_, end_s);
  }

  std::unique_ptr<RepeatingTask> repeat(double first_s, RepeatingTask::Step step) override {
    return std::make_unique<Task>(tasks_, first_s, std::move(step));
  }

  /// Lets time pass in which no task runs, as in a process that is suspended.
  void suspend(double seconds) { now_s_ += seconds; }

 private:
  struct Task : RepeatingTask {
    Task(std::vector<Task*>& its_list, double first_s, Step its_step)
        : list(its_list), due_s(first_s), step(std::move(its_step)) {
      list.push_back(this);
    }
    Task(const Task&) = delete;
    Task& operator=(const Task&) = delete;
    ~Task() override { std::erase(list, this); }

    void wake() override {
      // The step may itself sleep, and must not be called again meanwhile.
      due_s = HUGE_VAL;
      due_s = step();
    }

    std::vector<Task*>& list;
    double due_s;
    Step step;
  };

  /// Like a real clock, it does not start at a round number, where sensors would refresh.
  static constexpr double kStartS = 1000.0137;

  double now_s_ = kStartS;
  std::vector<Task*> tasks_;
};

}  // namespace ecocompute
