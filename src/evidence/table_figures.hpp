// Columns that the published tables and users' per-run tables share.
#pragma once

#include <optional>
#include <vector>

#include "io/csv_table.hpp"
#include "record/stack_id.hpp"

namespace ecocompute {

void add_version_columns(std::vector<CsvColumn>& columns);
Versions table_versions(const CsvTable::Row& row);

/// From the columns "perplexity" and "baseline_perplexity".
std::optional<double> table_perplexity_delta(const CsvTable::Row& row);

}  // namespace ecocompute
