#include "formats/session_file.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/results.hpp"
#include "base/error.hpp"
#include "support/sessions.hpp"

namespace ecocompute {
namespace session_file {

int number_up_to(int most) { return *rc::gen::resize(100, rc::gen::inRange(1, most + 1)); }
bool one_in(int count) { return number_up_to(count) == 1; }

void add_any_runs(Session& session, const Arm& arm, int repeat, const LoadLevel& level) {
  const double seconds = 50 + number_up_to(100);
  const double joules = seconds * (100 + number_up_to(50));
  Run& run = built::add_run(session, arm.label, repeat, seconds, joules, level);
  if (one_in(20)) run.doubt = "the reading stuck";
  if (run.traffic) run.traffic->saturated = one_in(4);
  if (!session.sensor.present()) run.figures->joules.reset();
  if (one_in(10)) {
    run.figures.reset();
    run.traffic.reset();
    run.error = "the worker crashed";
  }
  for (const int length : session.plan.other_prompt_lengths())
    built::add_run(session, arm.label, repeat, 2 * seconds, 2 * joules).prompt_length = length;
}

Session any_analysed_session() {
  Plan plan{.repeats = number_up_to(3)};
  const int workload = number_up_to(4);
  if (workload == 1) plan.rates = {0.5, 2};
  if (workload == 2) plan.concurrencies = {4};
  if (workload == 3) plan.prompt_lengths = {512};
  if (one_in(2)) plan.host_watts = number_up_to(300);
  Session session = built::session_with_arms({"FP16", "NF4", "INT8"}, plan);
  if (workload != 3 && one_in(4)) session.sensor = {};
  for (const Arm& arm : session.plan.arms) {
    if (one_in(2)) session.arm_facts(arm.label).quality = {200.0 + number_up_to(50), 100};
    for (int repeat = 1; repeat <= plan.repeats; ++repeat) {
      for (const LoadLevel& level : plan.levels()) add_any_runs(session, arm, repeat, level);
    }
  }
  compute_results(session);
  return session;
}

RC_GTEST_PROP(SessionFile, GivesBackTheSameResultsAndTheSameText, ()) {
  const Session session = any_analysed_session();
  const std::string text = to_text(session_to_json(session));
  const Session read = session_from_json(Json::parse(text), "it");
  RC_ASSERT(to_text(session_to_json(read)) == text);
  RC_ASSERT(std::ranges::equal(read.results, session.results));
}

TEST(SessionFile, IsDamagedIfALevelLacksAnArm) {
  Session session = built::session_with_arms({"FP16", "NF4"}, {.rates = {1, 2}});
  compute_results(session);
  Json file = session_to_json(session);
  EXPECT_EQ(session_from_json(file, "it").results.size(), 4U);
  file["loads"][1]["results"].erase(1);
  EXPECT_THROW(session_from_json(file, "it"), Error);
}

}  // namespace session_file
}  // namespace ecocompute
