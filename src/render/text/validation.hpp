// What `validate` prints: its verdict on one report or on many, and what it packed into a bundle.
#pragma once

#include <string>

#include "render/terminal_text.hpp"
#include "validate/bundle.hpp"

namespace ecocompute {

/// The verdict on one report, laid out as the EcoCompute project's own validator prints it.
std::string validation_text(const Validation& validation, Profile profile,
                            const Terminal& terminal);

/// Each report's verdict, and findings that several share only once. Then it says which reports
/// compare and how well each is replicated, and last whether all of them pass.
std::string batch_text(const Batch& batch, Profile profile, const Terminal& terminal);

std::string bundle_text(const Bundle& bundle, const fs::path& out, const Terminal& terminal);

}  // namespace ecocompute
