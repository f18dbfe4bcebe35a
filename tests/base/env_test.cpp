#include "base/env.hpp"

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cmath>
#include <future>

#include "base/error.hpp"
#include "base/process/child_process.hpp"
#include "support/simulated_clock.hpp"

namespace ecocompute {
namespace {

TEST(Env, FindsTheUsersFoldersInItsOwnVariables) {
  SimulatedClock clock;
  const Env plain(clock, {{"HOME", "/home/ada"}, {"XDG_CACHE_HOME", ""}});
  EXPECT_EQ(plain.store_path(), "/home/ada/.local/share/ecocompute/store.sqlite");
  EXPECT_EQ(plain.cache_folder(), "/home/ada/.cache/ecocompute");
  const Env moved(clock,
                  {{"HOME", "/home/ada"}, {"JOB", "7"}, {"ECOCOMPUTE_HOME", "~/${JOB}/$NO"}});
  EXPECT_EQ(moved.data_folder(), "/home/ada/7/$NO");
  EXPECT_EQ(moved.cache_folder(), "/home/ada/7/$NO/cache");
}

TEST(Env, TellsTheTimeOfItsClock) {
  SimulatedClock clock;
  const Env env(clock, {});
  env.pause(3600.25);
  EXPECT_EQ(env.utc_now(), "2026-10-03T01:00:00.250000Z");
}

TEST(Env, APauseEndsSoonAfterAnyCopyIsStopped) {
  SimulatedClock clock;
  const Env env(clock, {});
  const Stopwatch watch(clock);
  const auto stopper = clock.repeat(clock.now() + 5, [&] {
    env.silenced().stop_token().request_stop();
    return HUGE_VAL;
  });
  try {
    env.pause(600);
    FAIL() << "the pause ran to its end";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ExitCode::interrupted);
  }
  EXPECT_NEAR(watch.seconds(), 5, 0.06);
  EXPECT_FALSE(Env(clock, {}).stop_requested());
}

TEST(Env, AChildHasItsVariablesAndNoOthers) {
  SimulatedClock clock;
  Command command = Command::shell(R"(echo "$KEPT,$CHANGED,$HOME")");
  command.environment["CHANGED"] = "new";
  ChildProcess child(command, Env(clock, {{"KEPT", "kept"}, {"CHANGED", "old"}}));
  EXPECT_EQ(child.read_line(60), "kept,new,");
}

TEST(SystemClock, CallsAStepWhenItIsDueAndWhenItIsWoken) {
  SystemClock clock;
  const double due_s = clock.now() + 0.02;
  std::atomic<double> called_s = 0;
  std::atomic<int> calls = 0;
  std::array<std::promise<void>, 2> called;
  auto task = clock.repeat(due_s, [&] {
    called_s = clock.now();
    called.at(calls++).set_value();
    return HUGE_VAL;
  });
  called[0].get_future().wait();
  EXPECT_GE(called_s, due_s);
  task->wake();
  called[1].get_future().wait();
  task.reset();
  EXPECT_EQ(calls, 2);
}

}  // namespace
}  // namespace ecocompute
