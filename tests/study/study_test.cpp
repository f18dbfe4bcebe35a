#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "evidence/result_store.hpp"
#include "study/plan_flags.hpp"
#include "study/study.hpp"

namespace ecocompute {
namespace {

TEST(Study, FillsTheStoreOfItsEnv) {
  const fs::path folder = fs::temp_directory_path() / fmt::format("ecocompute-host-{}", ::getpid());
  Arguments arguments;
  const auto add = [&](const std::string& name, const std::string& value) {
    arguments.add(*std::ranges::find(plan_flags(), name, &Flag::name), value);
  };
  add("model", "acme/tiny-1b");
  add("arm", "FP16=sleep 0.{tokens}");
  add("arm", "NF4=sleep 0.{tokens}");
  add("lengths", "1,7");
  add("sensor", "none");
  for (const char* name : {"repeats", "iterations"}) add(name, "1");
  for (const char* name : {"warmup", "cooldown"}) add(name, "0");

  SystemClock clock;
  const Env env(clock, {{"ECOCOMPUTE_HOME", folder}, {"ECOCOMPUTE_SYSFS", folder}});
  const Session session = run_study(arguments, {.out = folder / "out"}, env);
  std::vector<std::string> sessions;
  for_each_stored(folder / "store.sqlite",
                  [&](const record::Measurement& row) { sessions.push_back(row.session_id); });
  fs::remove_all(folder);
  EXPECT_EQ(sessions, std::vector(2, session.id));
}

}  // namespace
}  // namespace ecocompute
