// What `validate` prints: its verdict on one report or on many, and what it packed into a bundle.
#pragma once

#include <string>

#include "validate/bundle.hpp"

namespace ecocompute {

/// The verdict on one report, laid out as the EcoCompute project's own validator prints it.
std::string validation_text(const Validation& validation, Profile profile);

/// Each report's verdict and findings, then which reports compare and how well each is replicated.
std::string batch_text(const Batch& batch, Profile profile);

std::string bundle_text(const Bundle& bundle, const fs::path& out);

}  // namespace ecocompute
