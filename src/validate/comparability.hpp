// Which reports may be set side by side, and which configurations are replicated well enough.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// Level C needs a configuration to be measured in this many sessions, or on this many cards.
inline constexpr std::size_t kSessionsForLevelC = 3;
inline constexpr std::size_t kCardsForLevelC = 2;

/// The names of the conditions that the reports of a group have in common, as they are shown. A
/// condition that a report does not record is shown as "unknown".
inline constexpr std::array kConditionNames{"stack",  "window",  "thermal", "locks",    "batch",
                                            "tokens", "context", "sensor",  "baseline", "weights"};
using ShownConditions = std::array<std::string, kConditionNames.size()>;

/// A measured energy.json, with all that is needed to group it with others.
struct ComparableReport {
  /// The result's conditions decide its group, and its configuration within the group, so whatever
  /// else the protocol wants equal is added to their options. If the report names no session, its
  /// time and card serve as the id, so that two copies of it are still one session.
  Measurement result;
  ShownConditions shown;
  std::optional<std::string> gpu_uuid;
  /// Whether it counts as a replication. Only undoubted measurements at level B do, and no re-cut.
  bool counts = false;
};

/// `conformant` says whether the report reaches level B. Returns nothing for an estimate.
std::optional<ComparableReport> read_comparable_report(const Json& report, bool conformant);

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
  ShownConditions conditions;
  std::vector<Replication> configurations;
};

/// Groups the reports that may be compared, in the order of each group's first report. Null
/// pointers are skipped.
std::vector<ComparableGroup> group_reports(
    const std::vector<const ComparableReport*>& comparable_reports);

Json replication_to_json(const Replication& replication);

}  // namespace ecocompute
