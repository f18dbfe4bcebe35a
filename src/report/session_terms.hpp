// How reports name the parts of a session, and what the official formats make of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/session.hpp"

namespace ecocompute {

/// "NVML power, polled". Only NVML sensors are ever called NVML.
std::string energy_method(const SensorInfo& sensor);
/// "2 x NVIDIA L40S"; empty without a sensor.
std::string cards_of(const SensorInfo& sensor, std::string_view times = "x");
/// The baseline's engine, as it names itself once it has started.
std::string engine_name(const Session& session);
/// Those of all arms, each once.
std::string engine_names(const Session& session);

/// "10 x 256 tokens, batch 1, generation window, 32-token prompt", or the levels, their window, the
/// requests and the limits.
std::string workload_summary(const Session& session);

inline constexpr const char* kUnderLoadExtension = "it was measured under load";

/// "counterbalanced" only if every block of repeats is sure to be whole, else "randomized".
const char* arm_order(const Plan& plan);

/// Why deltas against this plan's baseline make a report +ext; empty for FP16.
std::vector<std::string> baseline_extensions(const Plan& plan);
/// Why this arm's delta is not that of its precision, which makes a report +ext; else empty.
std::vector<std::string> difference_extensions(const Session& session, const std::string& arm);
/// Why an energy.json of this precision is +ext; empty if the official schema holds it.
std::vector<std::string> energy_extensions(const Session& session, const std::string& precision);

struct ReachableLevel {
  /// 'A', 'B' or 'C'; 0 where no energy report is written.
  char level = 0;
  /// What keeps it from the next level.
  std::vector<std::string> reasons;
};

/// The highest level that the energy.json files of an arm can reach, judged before it runs.
ReachableLevel reachable_level(const Session& session, const Arm& arm);

}  // namespace ecocompute
