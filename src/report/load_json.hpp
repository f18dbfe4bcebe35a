// The parts of session.json that tell of load.
#pragma once

#include "core/json.hpp"
#include "core/session.hpp"

namespace ecocompute {

void to_json(Json& json, const LoadLevel& level);
void from_json(const Json& json, LoadLevel& level);
void to_json(Json& json, const Percentiles& each);
void from_json(const Json& json, Percentiles& each);
void to_json(Json& json, const Traffic& traffic);
void from_json(const Json& json, Traffic& traffic);
void to_json(Json& json, const WorkloadFacts& workload);
void from_json(const Json& json, WorkloadFacts& workload);
void to_json(Json& json, const Capacity& capacity);
void from_json(const Json& json, Capacity& capacity);
void to_json(Json& json, const SignChange& change);
void from_json(const Json& json, SignChange& change);

}  // namespace ecocompute
