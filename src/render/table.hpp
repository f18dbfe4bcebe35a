// Rows of text in aligned columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ecocompute {

using TableRow = std::vector<std::string>;

/// The first row is the heading. The first `text_columns` align left, the rest right. Columns with
/// nothing under their heading are left out, and control characters are made harmless.
std::string format_table(const std::vector<TableRow>& rows, std::size_t text_columns = 1);

/// With `digits` significant digits and no exponent: 1.88, 62.1, 1170.
std::string format_figure(double value, int digits = 3);
std::string figure_or_blank(std::optional<double> value, int digits = 3);

}  // namespace ecocompute
