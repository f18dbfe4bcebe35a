// Bytes as base64 text, by RFC 4648.
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

/// In the standard alphabet, padded with "=" and on one line.
std::string base64(std::string_view bytes);

/// In the alphabet for URLs, and without padding.
std::string base64_for_url(std::string_view bytes);

}  // namespace ecocompute
