// Which reports may be set side by side, and which configurations are replicated well enough.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// Level C wants either.
inline constexpr std::size_t kSessionsForLevelC = 3;
inline constexpr std::size_t kCardsForLevelC = 2;

/// What the reports of a group have in common, as it is shown. What one does not record is
/// "unknown".
inline constexpr std::array kConditionNames{"stack",  "window",  "thermal", "locks",    "batch",
                                            "tokens", "context", "sensor",  "baseline", "weights"};
using Conditions = std::array<std::string, kConditionNames.size()>;

/// A measured energy.json, with what places it among others.
struct Placement {
  /// Its conditions decide its group and its configuration there, so its options also hold what
  /// else the protocol wants equal. Where it names no session, its time and card stand for one:
  /// two copies of a report are still one session.
  record::Measurement result;
  Conditions shown;
  std::optional<std::string> gpu_uuid;
  /// Only undoubted measurements at level B count as replication, and a re-cut is none.
  bool counts = false;
};

/// Nothing for an estimate.
std::optional<Placement> placement_of(const Json& report, bool conformant);

struct Replication {
  /// The model, the precision and the card.
  std::array<std::string, 3> configuration;
  /// Indices into what `group_reports` was given.
  std::vector<std::size_t> reports;
  std::size_t sessions = 0;
  std::size_t cards = 0;
  /// The lowest and the highest of the sessions' mean deltas.
  std::optional<Interval> spread;
  std::optional<double> power_limit_w;

  bool enough() const { return sessions >= kSessionsForLevelC || cards >= kCardsForLevelC; }
};

struct ComparableGroup {
  Conditions conditions;
  std::vector<Replication> configurations;
};

/// In the order of their first reports. Null placements are passed over.
std::vector<ComparableGroup> group_reports(const std::vector<const Placement*>& placements);

Json replication_to_json(const Replication& replication);

}  // namespace ecocompute
