// Every row of the evidence, to filter, plot, sort and download.
#pragma once

#include "evidence/evidence.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// The explorer's section. Its HTML holds a table of the sources and the rows as CSV, from which
/// explorer.js builds the filters and the plot.
Blocks explorer(const Evidence& evidence);

}  // namespace ecocompute::page
