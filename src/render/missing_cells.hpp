// What a page and a paper say of the cells of a sweep that have no session, and so no row.
#pragma once

#include <string>
#include <vector>

#include "formats/sweep_table.hpp"

namespace ecocompute {

/// A sentence that counts them, and then one for each cause. A long list is cut, and says so. There
/// are none if no cell is missing.
std::vector<std::string> missing_cells_sentences(const std::vector<MissingCell>& cells);

}  // namespace ecocompute
