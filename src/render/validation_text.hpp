// Verdicts on reports, as terminal text.
#pragma once

#include <string>

#include "validate/bundle.hpp"

namespace ecocompute {

/// For one report, in the reference validator's layout.
std::string validation_text(const Validation& validation, Profile profile);

/// Each report's verdict and findings, then which reports compare and how well each is replicated.
std::string batch_text(const Batch& batch, Profile profile);

std::string bundle_text(const Bundle& bundle, const fs::path& out);

}  // namespace ecocompute
