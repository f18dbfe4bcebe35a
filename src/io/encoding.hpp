// From bytes to text, in one place: uchardet tells code pages apart, and iconv converts.
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

inline constexpr const char* kUtf8 = "UTF-8";
inline constexpr const char* kWindows1252 = "WINDOWS-1252";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// UTF-16 in either order where the first two bytes show it, else UTF-8.
const char* unicode_encoding_of(std::string_view head);

/// What a whole file is in: iconv's name for it, or a description.
std::string encoding_of(std::string_view bytes);

/// Unicode and Windows-1252. Other code pages cannot be told from each other surely enough.
bool is_readable(std::string_view encoding);

/// Returns how many bytes it took: it stops at a character that is invalid or cut off.
std::size_t append_as_utf8(std::string_view bytes, const std::string& encoding, std::string& text);

}  // namespace ecocompute
