// From the flags of `measure`, which are also the keys of a sweep's plan, to a Plan.
#pragma once

#include <optional>
#include <vector>

#include "core/arguments.hpp"
#include "core/plan.hpp"
#include "io/env.hpp"

namespace ecocompute {

const std::vector<Flag>& plan_flags();

/// Starts from `earlier`, the plan of a session being resumed, or else from the defaults.
/// Starts no process and reads no file. Throws a usage error.
Plan plan_from(const Arguments& arguments, const Env& env, const std::optional<Plan>& earlier = {});

/// The defaults that depend on the machine: a quick workload on a CPU, no cooldown with no sensor.
void fit_defaults(Plan& plan, const Arguments& arguments, bool on_cpu, bool has_sensor);

}  // namespace ecocompute
