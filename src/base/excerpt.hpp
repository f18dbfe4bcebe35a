// Quotes text from users and other programs in our messages, cut short and on one line.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace ecocompute {

std::string excerpt(std::string_view text, std::size_t most_bytes = 80);

/// An excerpt of the value as JSON, so that the text "7.6" and the number 7.6 look different.
std::string json_excerpt(const Json& value);

}  // namespace ecocompute
