// Lays a chart out in pixels, with labels that keep clear of its marks, its lines and each other.
#pragma once

#include "render/chart/canvas.hpp"
#include "render/chart/chart.hpp"

namespace ecocompute::page {

/// Draws the axes and the data, but not the title, caption or key. Returns the drawing's height. A
/// figure that lies off the scale is drawn as an arrowhead at the edge, and never as a mark.
double draw_chart(Canvas& canvas, const Chart& chart, double width);

}  // namespace ecocompute::page
