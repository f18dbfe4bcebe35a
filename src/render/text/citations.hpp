// The papers and datasets that `cite` names, as BibTeX, CSL-JSON and plain text.
#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "evidence/citations.hpp"

namespace ecocompute {

std::string citations_as_bibtex(const std::vector<Artifact>& artifacts);
/// An array of CSL-JSON items.
Json citations_as_csl(const std::vector<Artifact>& artifacts);
/// A reference for each artifact, followed by what to cite it for.
std::string citations_as_text(const std::vector<Artifact>& artifacts);

}  // namespace ecocompute
