// Draws charts as SVG. The HTML page and a standalone file get the same drawing, each with its
// caption and key.
#pragma once

#include <span>
#include <string>

#include "render/chart/canvas.hpp"
#include "render/chart/chart.hpp"
#include "render/markup.hpp"

namespace ecocompute::page {

/// The charts side by side, with one key for all. There is at least one, and they share a span.
Markup charts_as_html(std::span<const Chart> charts);

/// A file that stands alone: at full width and in light colours, between its caption and its key.
std::string chart_as_svg(const Chart& chart);

// Lays a chart out in pixels, with labels that keep clear of its marks, its lines and each other.

/// Draws the axes and the data, but not the title, caption or key. Returns the drawing's height.
double draw_chart(Canvas& canvas, const Chart& chart, double width);

}  // namespace ecocompute::page
