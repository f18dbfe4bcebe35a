// Writes a Measurement as the flat QuantizationEnergyReport 1.0.0.
#pragma once

#include <optional>
#include <string>

#include "base/json.hpp"
#include "model/measurement.hpp"
#include "model/session.hpp"

namespace ecocompute {

inline constexpr const char* kFlatSchema = "QuantizationEnergyReport/1.0.0";
/// Marks a report in an official shape whose content the official schema cannot hold.
inline constexpr const char* kExtendedSuffix = "+ext";

/// A flat report of a result that has an energy. It holds the schema's keys and then `keys`, which
/// may also fill in the schema's other keys or replace these. A key of the schema is left out where
/// it is null. The report is marked +ext, with the reasons, unless the official schema can hold it.
Json bare_flat_report(const Measurement& result, const Json& keys);

/// A flat report of a measured result. Unlike bare_flat_report, it also carries every field that
/// the schema has no key for, so that it reads back as the same Measurement.
Json flat_report(const Measurement& result, const Json& keys = Json::object());

/// A flat report of one of a session's results, with the session's method, gate and warnings.
/// Returns nothing for a result that has no change in energy.
std::optional<Json> session_flat_report(const Session& session, const Measurement& result,
                                        const Json& keys = Json::object());

}  // namespace ecocompute
