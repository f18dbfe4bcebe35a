// Reasons to doubt a run that someone else's program measured. Each is a clause for `withheld`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/csv/csv_table.hpp"
#include "base/json.hpp"
#include "catalog/name_cache.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// If more than this share of the prompt tokens came from a cache, the figures are too good, since
/// the cache did part of the work.
inline constexpr double kMostCachedShare = 0.05;

/// A column that tells how a run ended.
struct OutcomeColumn {
  /// For the run to count as sound, a status must be a word such as "ok", a fault must be empty or
  /// false, and a remark must not mention a failure.
  enum class Kind { status, fault, remark };

  std::string name;
  Kind kind = Kind::remark;
};

/// Picks the columns that tell how a run ended, such as `job_status` and `failed_requests`, from
/// headings that we do not otherwise know.
std::vector<OutcomeColumn> outcome_columns_among(const std::vector<std::string>& headings);

/// Why the run failed, if the line's status, error, exit code, notes or `further` columns say that
/// it did.
std::optional<std::string> failure_in_line(const CsvTable::Row& line,
                                           const std::vector<OutcomeColumn>& further);

/// Why the run failed, if the report's `status`, `error` or `flags` say that it did.
std::optional<std::string> failure_in_report(const Json& report, const Measurement& row);

/// Returns a reason if the line says that the CPU or a cache did part of the card's work.
std::optional<std::string> why_work_was_shared(const CsvTable::Row& line, const Conditions& of,
                                               NameCache& names);

/// Whether a word such as "OOM" or "crashed" stands in the text, and is not denied.
bool tells_of_failure(std::string_view text);

/// Whether `gpu_layers` layers on the card leave some of this model on the CPU. A negative count
/// means all layers.
bool leaves_layers_on_cpu(double gpu_layers, const Conditions& of, NameCache& names);

/// Returns a reason if the saving in energy is well above the saving in bytes, or if the baseline's
/// weights cannot have fitted on the card. The row must have been completed and checked.
std::optional<std::string> why_comparison_is_doubtful(const Measurement& row, NameCache& names);

/// Flags the row as withheld, and adds the reason to any that it has.
void withhold(Measurement& row, const std::string& reason);

}  // namespace ecocompute
