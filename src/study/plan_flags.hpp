// Turns a request into a Plan, for a fixed batch or under load: the settings are checked together,
// and the defaults are fitted to the machine.
#pragma once

#include <optional>

#include "core/plan.hpp"
#include "io/env.hpp"
#include "record/settings.hpp"

namespace ecocompute {

/// Starts from `earlier`, the plan of a session being resumed, or else from the defaults.
/// Starts no process and reads no file. Throws a usage error.
Plan plan_from(const PlanRequest& request, const Env& env, const std::optional<Plan>& earlier = {});

/// Sets the defaults that depend on the machine: a shorter workload on a CPU, and no cooldown when
/// there is no sensor.
void fit_defaults(Plan& plan, const PlanRequest& request, bool on_cpu, bool has_sensor);

}  // namespace ecocompute
