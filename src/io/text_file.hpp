// Reading a whole file as text.
#pragma once

#include <string>
#include <string_view>

#include "io/files.hpp"

namespace ecocompute {

/// Converts UTF-8, UTF-16 (in either byte order, with or without a mark) or Windows-1252 to UTF-8
/// with LF line ends and no byte-order mark. Throws unreadable_input, naming `origin`, for binary
/// or cut-off data, and for other encodings.
std::string decode_text(std::string_view bytes, std::string_view origin);

std::string read_text(const fs::path& path, std::size_t limit = kDefaultFileLimit);

/// Removes the escape sequences that colour or clear a terminal's lines.
std::string without_colours(std::string_view text);

}  // namespace ecocompute
