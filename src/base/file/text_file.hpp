// Text files as people save them. Every reader of users' files starts here. uchardet tells code
// pages apart, and iconv converts them to UTF-8.
#pragma once

#include <string>
#include <string_view>

#include "base/file/files.hpp"

namespace ecocompute {

inline constexpr const char* kUtf8 = "UTF-8";
inline constexpr const char* kWindows1252 = "WINDOWS-1252";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Returns the name of UTF-16 in either byte order if the first two bytes show it, or else UTF-8.
const char* detect_unicode_encoding(std::string_view head);

/// The encoding of a whole file: iconv's name for it, or a description if it has no name.
std::string detect_encoding(std::string_view bytes);

/// Whether we accept the encoding. Only Unicode and Windows-1252 are accepted, since other code
/// pages cannot be told apart reliably.
bool is_readable(std::string_view encoding);

/// Converts `bytes` and appends them to `text`. Returns how many bytes it took: it stops at a
/// character that is invalid or cut off.
std::size_t append_as_utf8(std::string_view bytes, const std::string& encoding, std::string& text);

// Reading a whole file as text.

/// Converts UTF-8, UTF-16 (in either byte order, with or without a mark) or Windows-1252 to UTF-8
/// with LF line ends and no byte-order mark. Throws unreadable_input, naming `origin`, for binary
/// or cut-off data, and for other encodings.
std::string decode_text(std::string_view bytes, std::string_view origin);

std::string read_text(const fs::path& path, std::size_t limit = kDefaultFileLimit);

/// Removes the escape sequences that colour or clear a terminal's lines.
std::string without_colours(std::string_view text);

}  // namespace ecocompute
