// What only callers inside the binary can reach.
#include "validate/validate.hpp"

#include <gtest/gtest.h>

#include "formats/trace_file.hpp"
#include "validate/energy_rules.hpp"

namespace ecocompute {
namespace {

TEST(TraceRules, OpenNoFileWithoutAFolderButStillRefuseAPathOutside) {
  const Json report = Json::parse(R"({"power_trace": {"files": [
      {"role": "primary", "file": "absent.csv", "samples": 9, "dropped_samples": 0},
      {"role": "primary", "file": "../up.csv", "samples": 9, "dropped_samples": 0}]}})");
  RuleFindings findings;
  check_trace_rules(report, std::nullopt, findings);
  ASSERT_EQ(findings.violations.size(), 1U);
  EXPECT_EQ(findings.violations[0].place, "power_trace/files/1");
  EXPECT_EQ(findings.notes.size(), 1U);

  RuleFindings level_c;
  check_dataset_rules(report, false, level_c);
  EXPECT_EQ(level_c.violations.at(0).clause, "4.5/4.4.3");
}

TEST(Document, KnowsTheLinesOfYamlKeys) {
  const Document plan =
      parse_document("# a plan\nrepeats: 3\nmatrix:\n  model:\n    - a\n    - b\n", "plan");
  EXPECT_EQ(plan.find_line("repeats"), 2);
  EXPECT_EQ(plan.find_line("matrix/model/1"), 6);
  EXPECT_EQ(plan.find_line("matrix/absent"), 3);
  EXPECT_EQ(parse_document(R"({"repeats": 3})", "plan").find_line("repeats"), std::nullopt);
}

TEST(TraceReader, GivesTheSameIntegralWhereverTheBytesAreCut) {
  const std::string_view csv = "\xEF\xBB\xBFt_s,power_w\r\n0,100\r\n0.1,120,extra\r\n0.25,110";
  for (std::size_t at = 0; at <= csv.size(); ++at) {
    TraceCut cut;
    TraceReader reader([&](std::span<const PowerSample> samples) {
      for (const PowerSample& sample : samples) cut.add(cut.rows, sample);
    });
    reader.add(csv.substr(0, at));
    reader.add(csv.substr(at));
    reader.finish();
    EXPECT_EQ(reader.fault(), std::nullopt);
    EXPECT_DOUBLE_EQ(cut.joules, 28.25);
  }
}

}  // namespace
}  // namespace ecocompute
