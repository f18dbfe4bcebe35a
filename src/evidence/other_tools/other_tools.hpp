// Results of llama-bench, and of vLLM's and SGLang's serving benchmarks: speeds with no energy.
#pragma once

#include <string>
#include <string_view>

#include "evidence/intake.hpp"

namespace ecocompute {

/// `text` comes from decode_text.
bool is_tools_result(std::string_view text);

/// Throws invalid_input, naming the flags, where neither the file nor the user says enough.
Intake intake_of_tool(std::string_view text, const std::string& origin,
                      const IntakeOptions& options);

}  // namespace ecocompute
