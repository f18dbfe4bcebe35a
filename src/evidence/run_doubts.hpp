// Reasons to doubt a run that someone else's program measured. Each is a clause for `withheld`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/name_cache.hpp"
#include "core/json.hpp"
#include "io/csv_table.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// Beyond this share of the prompts, a cache did work that the figures take credit for.
inline constexpr double kMostCachedShare = 0.05;

/// A column that tells how a run ended.
struct OutcomeColumn {
  /// A status must be plainly good, a fault empty or false, and a remark must tell of no failure.
  enum class Kind { status, fault, remark };

  std::string name;
  Kind kind = Kind::remark;
};

/// Those among headings that we do not know, such as `job_status` and `failed_requests`.
std::vector<OutcomeColumn> outcome_columns_among(const std::vector<std::string>& headings);

/// From the line's status, error, exit code and notes, and from its `further` columns.
std::optional<std::string> failure_on(const CsvTable::Row& line,
                                      const std::vector<OutcomeColumn>& further);

/// From a report's `status`, `error` and `flags`.
std::optional<std::string> failure_in_report(const Json& report, const record::Measurement& row);

/// The line says that the CPU or a cache did part of the card's work.
std::optional<std::string> shared_work_on(const CsvTable::Row& line, const record::Conditions& of,
                                          NameCache& names);

/// Whether a word such as "OOM" or "crashed" stands in the text, and is not denied.
bool tells_of_failure(std::string_view text);

/// Whether so many layers on the card leave some of this model on the CPU. A negative count is all.
bool leaves_layers_on_cpu(double gpu_layers, const record::Conditions& of, NameCache& names);

/// The saving is larger than that in bytes, or the baseline cannot have been on the card. For a row
/// that has been through `admit`.
std::optional<std::string> why_comparison_is_doubtful(const record::Measurement& row,
                                                      NameCache& names);

/// Flags the row as withheld, and adds the reason to any that it has.
void withhold(record::Measurement& row, const std::string& reason);

}  // namespace ecocompute
