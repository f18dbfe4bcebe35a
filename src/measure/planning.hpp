// Turns a request into a Plan, for a fixed batch or under load: the settings are checked together,
// and the defaults are fitted to the machine.
#pragma once

#include <optional>

#include "base/env.hpp"
#include "load/workload_file.hpp"
#include "model/plan.hpp"
#include "model/plan_settings.hpp"
#include "model/session.hpp"

namespace ecocompute {

/// Starts from `earlier`, the plan of a session being resumed, or else from the defaults.
/// Starts no process and reads no file. Throws a usage error.
Plan plan_from(const PlanRequest& request, const Env& env, const std::optional<Plan>& earlier = {});

/// Sets the defaults that depend on the machine: a shorter workload on a CPU, and no cooldown when
/// there is no sensor.
void fit_defaults(Plan& plan, const PlanRequest& request, bool on_cpu, bool has_sensor);

// What load adds to making a plan: the flags that go together, the defaults, the workload's file.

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
void warn_of_load_problems(const Session& session, const Env& env);

}  // namespace ecocompute
