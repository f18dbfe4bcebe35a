// Writes charts as SVG with their keys, for the HTML page or as a file for a paper.
#pragma once

#include <span>
#include <string>

#include "render/chart/chart.hpp"
#include "render/markup.hpp"

namespace ecocompute::page {

/// The charts side by side, with one key for all. There is at least one, and they share a span.
Markup charts_as_html(std::span<const Chart> charts);

/// A figure for a paper: as wide as a column, in light colours on white, with its key. It has no
/// title or caption, since the paper gives those.
std::string chart_as_svg(const Chart& chart);

}  // namespace ecocompute::page
