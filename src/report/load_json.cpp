#include "report/load_json.hpp"

#include "report/json_fields.hpp"

namespace ecocompute {
namespace {

void keys(Is<LoadLevel> auto& level, auto field) {
  field("rate", level.rate);
  field("concurrency", level.concurrency);
}

void keys(Is<LatencySketch> auto& sketch, auto field) {
  field("count", sketch.count);
  field("ms", sketch.ms);
}

void keys(Is<Percentiles> auto& percentiles, auto field) {
  field("p50", percentiles.p50);
  field("p95", percentiles.p95);
  field("p99", percentiles.p99);
}

void keys(Is<Traffic> auto& traffic, auto field) {
  field("requests", traffic.requests);
  field("met", traffic.met);
  field("missed_by_lag", traffic.missed_by_lag);
  field("failed", traffic.failed);
  field("too_long", traffic.too_long);
  field("unfinished", traffic.unfinished);
  field("failures", traffic.failures);
  field("mean_output_tokens", traffic.mean_output_tokens);
  field("cached_share", traffic.cached_share);
  field("saturated", traffic.saturated);
  field("hung_share", traffic.hung_share);
  field("crowded_rate", traffic.crowded_rate);
  field("lag_ms", traffic.lag_ms);
  field("stalled_share", traffic.stalled_share);
  field("client_cpu_percent", traffic.client_cpu_percent);
  field("ttft", traffic.ttft);
  field("tpot", traffic.tpot);
}

void keys(Is<WorkloadFacts> auto& workload, auto field) {
  field("name", workload.name);
  field("format", workload.format);
  field("requests", workload.requests);
  field("sha256", workload.sha256);
}

void keys(Is<SignChange> auto& change, auto field) {
  field("arm", change.arm);
  field("between", change.between);
}

}  // namespace

static void to_json(Json& json, const LatencySketch& sketch) { keys(sketch, FieldWriter{json}); }
static void from_json(const Json& json, LatencySketch& sketch) { keys(sketch, FieldReader{json}); }
void to_json(Json& json, const Percentiles& each) { keys(each, FieldWriter{json}); }
void from_json(const Json& json, Percentiles& each) { keys(each, FieldReader{json}); }

void to_json(Json& json, const LoadLevel& level) { keys(level, FieldWriter{json}); }
void from_json(const Json& json, LoadLevel& level) { keys(level, FieldReader{json}); }
void to_json(Json& json, const Traffic& traffic) { keys(traffic, FieldWriter{json}); }
void from_json(const Json& json, Traffic& traffic) { keys(traffic, FieldReader{json}); }
void to_json(Json& json, const WorkloadFacts& workload) { keys(workload, FieldWriter{json}); }
void from_json(const Json& json, WorkloadFacts& workload) { keys(workload, FieldReader{json}); }
void to_json(Json& json, const SignChange& change) { keys(change, FieldWriter{json}); }
void from_json(const Json& json, SignChange& change) { keys(change, FieldReader{json}); }

void to_json(Json& json, const Capacity& capacity) {
  json["arm"] = capacity.arm;
  json.update(Json(capacity.level.value_or(LoadLevel())));
  if (capacity.doubt) json["doubt"] = *capacity.doubt;
}

void from_json(const Json& json, Capacity& capacity) {
  FieldReader{json}("arm", capacity.arm);
  capacity.doubt = find_string(json, "doubt");
  if (const auto level = json.get<LoadLevel>(); level != LoadLevel()) capacity.level = level;
}

}  // namespace ecocompute
