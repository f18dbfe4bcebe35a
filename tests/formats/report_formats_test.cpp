// Known answers for the reader of reports and the writer of flat ones.
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "formats/flat_report.hpp"
#include "formats/report_reader.hpp"

namespace ecocompute {
namespace {

Json foreign_energy_report() {
  return Json::parse(R"({
    "timestamp_utc": "2026-10-01T12:00:00+02:00",
    "system_under_test": {"gpu": "L4", "gpu_arch": "ada", "accelerator_count": 2},
    "workload": {"model_name": "acme/7b", "params_b": 7, "precision": "NF4", "batch_size": 4,
                 "context_length": 2048},
    "measurement": {"tokens_per_run": 256, "window": "generation"},
    "measurement_source": "direct-nvml",
    "software": {"packages": {"torch": "2.5.1+cu121", "transformers": "4.46.3"}},
    "results": {"basis": "measured", "energy_per_token_mj": 1500, "fp16_energy_per_token_mj": 2000,
                "vs_fp16_energy_pct": -25, "throughput_tokens_per_s": 0},
    "differenced": {"energy_per_token_mj": 1200, "fp16_energy_per_token_mj": 2400}})");
}

Measurement ordinary_result() {
  return {.conditions = {.gpu_model = "L4",
                         .gpu_arch = "ada",
                         .engine = "transformers",
                         .model = "acme/7b",
                         .params_b = 7,
                         .precision = "FP8_WO"},
          .n = 3,
          .joules_per_token = Joules(1.5),
          .comparison = {.baseline = "FP16",
                         .delta_percent = -25,
                         .confidence_interval = Interval{-30.00049, -20}}};
}

TEST(ReportReader, ReadsAnEnergyReportInJoulesAndUtc) {
  const Measurement read = read_report(foreign_energy_report(), "it");
  EXPECT_EQ(read.conditions.gpu_model, "L4");
  EXPECT_EQ(read.conditions.num_gpus, 2);
  EXPECT_EQ(read.conditions.sensor, "nvml");
  EXPECT_EQ(read.conditions.engine, "transformers");
  EXPECT_EQ(read.conditions.versions, "cuda=12.1,torch=2.5.1,transformers=4.46.3");
  EXPECT_EQ(read.conditions.batch_size, 4);
  EXPECT_EQ(read.conditions.tokens, 256);
  EXPECT_EQ(read.timestamp, "2026-10-01T10:00:00");
  EXPECT_DOUBLE_EQ(read.joules_per_token.value().value(), 1.5);
  EXPECT_EQ(read.comparison.baseline, "FP16");
  EXPECT_EQ(read.comparison.delta_percent, -25);
  EXPECT_FALSE(read.tokens_per_s);
}

TEST(ReportReader, TakesAnEarlyReportsDefaultContextForNoPromptLength) {
  Json report = foreign_energy_report();
  EXPECT_FALSE(read_report(report, "it").conditions.prompt_tokens);
  report["timestamp_utc"] = "2026-10-16T00:00:00Z";
  EXPECT_EQ(read_report(report, "it").conditions.prompt_tokens, 2048);
}

TEST(ReportReader, ReadsTheSlopeOfADifferencedReport) {
  Json report = foreign_energy_report();
  report["measurement"]["window"] = "differenced";
  const Measurement read = read_report(report, "it");
  EXPECT_DOUBLE_EQ(read.joules_per_token.value().value(), 1.2);
  EXPECT_DOUBLE_EQ(stated_baseline_energy(report).value().value(), 2.4);
  EXPECT_FALSE(read.conditions.tokens);
}

TEST(ReportReader, GivesOnlyTheBaselinesOwnArmAChangeOfZero) {
  Json report = foreign_energy_report();
  report["workload"]["precision"] = "FP16";
  report["results"].erase("vs_fp16_energy_pct");
  EXPECT_EQ(read_report(report, "it").comparison.delta_percent, 0);
  report["provenance"]["arm"] = "tuned";
  EXPECT_FALSE(read_report(report, "it").comparison.delta_percent);
}

TEST(ReportReader, TellsWhatIsNoMeasurement) {
  Json report = foreign_energy_report();
  EXPECT_FALSE(why_not_measured(report));
  report["results"]["basis"] = "interpolated";
  EXPECT_EQ(why_not_measured(report).value().basis, "interpolated");
  const Json flat{{"gpu_model", "L4"}, {"measurement_method", "from the card's TDP"}};
  EXPECT_EQ(why_not_measured(flat).value().basis, "estimated");
  EXPECT_THROW(read_report(Json{{"name", "package"}}, "it"), Error);
}

TEST(FlatWriter, WritesTheSchemasKeysInOrderAndNoNull) {
  const Json keys{{"advice", true}, {"context_length", 64}, {"crossover_threshold_b", 3.456}};
  EXPECT_EQ(bare_flat_report(ordinary_result(), keys), Json::parse(R"({
      "schema": "QuantizationEnergyReport/1.0.0", "gpu_arch": "ada", "gpu_model": "L4",
      "model_name": "acme/7b", "params_b": 7, "precision": "FP8", "batch_size": 1,
      "energy_per_1m_tokens_mj": 1.5, "delta_percent": -25, "crossover_threshold_b": 3.46,
      "confidence_interval": [-30, -20], "precision_variant": "FP8_WO", "advice": true})"));
}

TEST(FlatWriter, GivesEveryReasonForAnExtension) {
  Measurement result = ordinary_result();
  result.conditions.gpu_arch = "volta";
  result.comparison.baseline = "Q8_0";
  const Json report = flat_report(result);
  EXPECT_TRUE(is_extended(report));
  EXPECT_EQ(report["extensions"], Json::array({"the baseline is Q8_0, not FP16",
                                               "the schema has no architecture volta"}));
}

TEST(FlatWriter, KeepsADayWithoutATimeOutOfTheSchemasTimestamp) {
  Measurement result = ordinary_result();
  result.timestamp = "2026-10-01";
  const Json report = flat_report(result);
  EXPECT_FALSE(report.contains("timestamp"));
  EXPECT_EQ(report["recommendation"], "quantize");
  EXPECT_EQ(read_report(report, "it").timestamp, "2026-10-01");
}

}  // namespace
}  // namespace ecocompute
