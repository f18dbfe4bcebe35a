// Draws charts as SVG. The HTML page and a standalone file get the same drawing, each with its
// caption and key.
#pragma once

#include <span>
#include <string>

#include "render/page/chart.hpp"
#include "render/page/markup.hpp"

namespace ecocompute::page {

/// The charts side by side, with one key for all. There is at least one, and they share a span.
Markup charts_as_html(std::span<const Chart> charts);

/// A file that stands alone: at full width and in light colours, between its caption and its key.
std::string chart_as_svg(const Chart& chart);

}  // namespace ecocompute::page
