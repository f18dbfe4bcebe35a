// The released functions on Observations, over those on Measurements.
#include "evidence/copies.hpp"
#include "evidence/duplicates.hpp"
#include "evidence/export.hpp"
#include "evidence/from_results.hpp"
#include "evidence/from_table.hpp"
#include "evidence/intake.hpp"
#include "evidence/listing.hpp"
#include "evidence/run_table.hpp"
#include "evidence/store.hpp"

namespace ecocompute {
namespace {

Findings findings_in(Intake intake, const char* if_none) {
  Findings findings{.passed_over = std::move(intake.passed_over)};
  for (record::Measurement& row : intake.rows) {
    if (row.compares_energy()) add_observation(findings.rows, std::move(row));
  }
  if (findings.rows.empty() && findings.passed_over.empty())
    findings.passed_over.emplace_back(if_none);
  return findings;
}

}  // namespace

std::size_t add_to_store(const fs::path& path, const std::vector<Observation>& rows,
                         Standing standing) {
  using enum record::Coverage;
  std::vector<record::Measurement> measurements;
  for (const Observation& row : rows) {
    record::Source& source = measurements.emplace_back(measurement_of(row)).source;
    // The release read every stored row back as the user's.
    if (!row.own() && !row.stored) source.origin = Origin::imported;
    if (standing != Standing::separate)
      source.coverage = standing == Standing::whole_session ? whole_arm : one_run;
  }
  return store_measurements(path, std::move(measurements));
}

Findings findings_of_report(const Json& report, const std::string& origin) {
  NameCache names;
  Intake intake = intake_of_report(report, origin, {}, names);
  const auto coverage =
      intake.rows.empty() ? record::Coverage::separate : intake.rows[0].source.coverage;
  Findings findings = findings_in(std::move(intake), "it is a baseline, or has none");
  if (coverage == record::Coverage::one_run) findings.standing = Standing::part_of_session;
  if (coverage == record::Coverage::whole_arm) findings.standing = Standing::whole_session;
  return findings;
}

Findings findings_of_table(std::string_view csv, const std::string& origin) {
  return findings_in(intake_of_table(csv, origin, {}), "it has no quantized run with a baseline");
}

void complete(Observation& row) {
  record::Measurement measurement = measurement_of(row);
  // A row that is still being filled in has the default origin and no delta.
  measurement.source.origin = Origin::imported;
  NameCache names;
  complete(measurement, names);
  const record::Conditions& of = measurement.conditions;
  std::tie(row.engine, row.precision, row.stack_id, row.params_b, row.gpu_arch, row.session_id) =
      std::tie(of.engine, of.precision, of.stack_id, of.params_b, of.gpu_arch,
               measurement.session_id);
}

bool is_same_measurement(const Observation& a, const Observation& b) {
  NameCache names;
  return is_copy(measurement_of(a), measurement_of(b), names);
}

bool is_copy_of_published(const Observation& row, const Observation& published) {
  NameCache names;
  return repeats_published(row, published, names);
}

Json observation_to_json(const Observation& row) { return listed_json(measurement_of(row)); }

std::string observations_to_csv(const std::vector<Observation>& rows) {
  std::string table = listed_csv_header();
  for (const Observation& row : rows) table += listed_csv_line(measurement_of(row));
  return table;
}

FlatReport flat_report_of(const Observation& row) { return flat_report_of(measurement_of(row)); }

}  // namespace ecocompute
