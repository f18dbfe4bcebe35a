// Lays a chart out in pixels, with labels that keep clear of its marks, its lines and each other.
#pragma once

#include "render/page/canvas.hpp"
#include "render/page/chart.hpp"

namespace ecocompute::page {

/// Draws the axes and the data, but not the title, caption or key. Returns the drawing's height.
double draw_chart(Canvas& canvas, const Chart& chart, double width);

}  // namespace ecocompute::page
