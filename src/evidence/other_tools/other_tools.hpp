// Imports the results of llama-bench, and of vLLM's and SGLang's serving benchmarks. They give
// speeds, but no energy.
#pragma once

#include <string>
#include <string_view>

#include "evidence/intake.hpp"

namespace ecocompute {

/// Whether `text`, which has been through decode_text, is the output of one of these tools.
bool is_tools_result(std::string_view text);

/// Reads every result in `text`. Throws invalid_input, naming the flags to give, if neither the
/// file nor the user says what it was measured on.
Intake intake_of_tool(std::string_view text, const std::string& origin,
                      const IntakeOptions& options);

}  // namespace ecocompute
