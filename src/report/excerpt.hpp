// Other people's text inside our messages: short, and on one line.
#pragma once

#include <string>
#include <string_view>

#include "core/json.hpp"

namespace ecocompute {

std::string excerpt(std::string_view text, std::size_t most_bytes = 80);

/// As JSON, so that "7.6" and 7.6 look different.
std::string excerpt_of(const Json& value);

}  // namespace ecocompute
