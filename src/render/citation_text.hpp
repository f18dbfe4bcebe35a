// Artifacts in the forms that reference managers and readers take.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "evidence/citations.hpp"

namespace ecocompute {

std::string citations_as_bibtex(const std::vector<Artifact>& artifacts);
/// An array of CSL-JSON items.
Json citations_as_csl(const std::vector<Artifact>& artifacts);
/// Each with what it is for.
std::string citations_as_text(const std::vector<Artifact>& artifacts);

}  // namespace ecocompute
