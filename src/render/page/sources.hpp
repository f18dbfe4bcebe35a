// Whom to cite and thank for what a page shows.
#pragma once

#include <vector>

#include "model/measurement.hpp"
#include "render/page/layout.hpp"

namespace ecocompute::page {

/// The protocol, and the sources of those of `rows` that are published.
Blocks sources_section(const std::vector<const Measurement*>& rows);

}  // namespace ecocompute::page
