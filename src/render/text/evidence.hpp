// Words on one published or stored measurement, which the terminal and the page share.
#pragma once

#include <string>

#include "model/measurement.hpp"

namespace ecocompute {

/// Where a row comes from: that the user measured or imported it, or else its DOI or its credit.
std::string source_label(const Measurement& row);

/// What a reader should know about a row's figures: doubts about how it was measured, a baseline
/// that is not 16-bit, and anything besides the precision that differs from the baseline.
std::string remarks_on(const Measurement& row);

}  // namespace ecocompute
