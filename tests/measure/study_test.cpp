#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "evidence/result_store.hpp"
#include "measure/study.hpp"

namespace ecocompute {
namespace {

TEST(Study, FillsTheStoreOfItsEnv) {
  const fs::path folder = fs::temp_directory_path() / fmt::format("ecocompute-host-{}", ::getpid());
  const PlanRequest request =
      read_plan_request({{"model", {"acme/tiny-1b"}},
                         {"arm", {"FP16=sleep 0.{tokens}", "NF4=sleep 0.{tokens}"}},
                         {"lengths", {"1,7"}},
                         {"sensor", {"none"}},
                         {"repeats", {"1"}},
                         {"iterations", {"1"}},
                         {"warmup", {"0"}},
                         {"cooldown", {"0"}}});

  SystemClock clock;
  const Env env(clock, {{"ECOCOMPUTE_HOME", folder}, {"ECOCOMPUTE_SYSFS", folder}});
  const Session session = run_study(request, {.out = folder / "out"}, env);
  std::vector<std::string> sessions;
  for_each_stored(folder / "store.sqlite",
                  [&](const Measurement& row) { sessions.push_back(row.session_id); });
  fs::remove_all(folder);
  EXPECT_EQ(sessions, std::vector(2, session.id));
}

}  // namespace
}  // namespace ecocompute
