// What load adds to making a plan: the flags that go together, the defaults, the workload's file.
#pragma once

#include <optional>

#include "core/session.hpp"
#include "io/env.hpp"
#include "record/settings.hpp"
#include "traffic/workload_file.hpp"

namespace ecocompute {

/// Sorts the levels and the prompt lengths, and refuses what contradicts them with a usage error.
void settle_load(Plan& plan, const PlanRequest& request);

/// Sets the default duration and repeats under load. `brief` shortens them, for a CPU or --quick.
void fit_load_defaults(Plan& plan, const PlanRequest& request, bool brief);

/// Reads as many requests as the plan can use from its --workload, which it must have.
WorkloadFile read_plan_workload(const Plan& plan);

/// Reads the plan's --workload, if it has one. A new session takes its context from it and, if it
/// is replayed, its rate. A resumed one must find the same requests.
std::optional<WorkloadFile> take_workload(Session& session, const PlanRequest& request,
                                          const Env& env);

/// Warns of failed requests, prefix cache hits and a client that fell behind, at every level.
void warn_of_flaws(const Session& session, const Env& env);

}  // namespace ecocompute
