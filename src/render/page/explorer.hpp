// Every row of the evidence, to filter, plot, sort and download.
#pragma once

#include "evidence/evidence.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// Without scripts it shows the sources, and the rows as CSV; explorer.js builds the rest on those.
Blocks explorer(const Evidence& evidence);

}  // namespace ecocompute::page
