// A question in words, such as "is 4-bit worth it for a 7B model on an RTX 4090 at batch 8?".
#pragma once

#include <string_view>

#include "base/json.hpp"

namespace ecocompute {

/// The parameters of an estimate that the words name, as an object. What only looks like a
/// precision ("2-bit") is passed on as one, to be refused rather than answered for another.
Json parameters_in(std::string_view question);

}  // namespace ecocompute
