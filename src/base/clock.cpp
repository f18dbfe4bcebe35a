#include "base/clock.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace ecocompute {
namespace {

class TaskThread : public RepeatingTask {
 public:
  TaskThread(const Clock& clock, double first_s, Step step)
      : clock_(clock), step_(std::move(step)), thread_([this, first_s] { run(first_s); }) {}
  TaskThread(const TaskThread&) = delete;
  TaskThread& operator=(const TaskThread&) = delete;

  ~TaskThread() override {
    set(ending_);
    thread_.join();
  }

  void wake() override { set(woken_); }

 private:
  void set(bool& flag) {
    {
      const std::scoped_lock lock(mutex_);
      flag = true;
    }
    changed_.notify_one();
  }

  void run(double due_s) {
    // An infinite wait would overflow the system's count of nanoseconds.
    constexpr double longest_wait_s = 3600;
    std::unique_lock lock(mutex_);
    while (!ending_) {
      const double wait_s = due_s - clock_.now();
      if (!std::exchange(woken_, false) && wait_s > 0) {
        changed_.wait_for(lock, Seconds(std::min(wait_s, longest_wait_s)));
        continue;
      }
      lock.unlock();
      due_s = step_();
      lock.lock();
    }
  }

  const Clock& clock_;
  Step step_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace

double SystemClock::now() const {
  return Seconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

TimeOfDay SystemClock::time_of_day() const {
  return std::chrono::floor<TimeOfDay::duration>(std::chrono::system_clock::now());
}

void SystemClock::sleep(double seconds) { std::this_thread::sleep_for(Seconds(seconds)); }

std::unique_ptr<RepeatingTask> SystemClock::repeat(double first_s, RepeatingTask::Step step) {
  return std::make_unique<TaskThread>(*this, first_s, std::move(step));
}

}  // namespace ecocompute
