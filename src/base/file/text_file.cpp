#include "base/file/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <uchardet/uchardet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// This many non-ASCII bytes in a row suggest a script other than Latin, whose words consist of
/// them.
constexpr std::ptrdiff_t kHighBytesInARow = 4;
constexpr std::size_t kBytesToDetect = 1 << 20;

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; });
}

std::string detected_code_page(std::string_view bytes) {
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  bytes = bytes.substr(0, kBytesToDetect);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  const std::string name = uchardet_get_charset(detector.get());
  if (name == "ISO-8859-1" || name == "ISO-8859-15") return kWindows1252;
  return name.empty() || name == kUtf8 ? "an unknown code page" : name;
}

/// The start of an accented letter or a mark of punctuation, in UTF-8.
bool starts_utf8_sequence(char first, char second) {
  return (first == '\xC2' || first == '\xC3' || first == '\xE2') && (second & 0xC0) == 0x80;
}

}  // namespace

const char* detect_unicode_encoding(std::string_view head) {
  if (head.size() < 2) return kUtf8;
  if (head.starts_with("\xFF\xFE") || (head[0] != 0 && head[1] == 0)) return "UTF-16LE";
  return head.starts_with("\xFE\xFF") || (head[0] == 0 && head[1] != 0) ? "UTF-16BE" : kUtf8;
}

std::string detect_encoding(std::string_view bytes) {
  std::string unicode = detect_unicode_encoding(bytes);
  if (unicode != kUtf8 || is_ascii(bytes) || bytes.find('\0') != std::string_view::npos)
    return unicode;
  // uchardet cannot be asked first: it takes "José" in UTF-8 for Latin-1, and in Windows-1252 for
  // a Czech code page. It is reliable only on whole words of another script.
  if (std::string text; append_as_utf8(bytes, kUtf8, text) == bytes.size()) return unicode;
  const auto is_high = [](char c, int) { return (c & 0x80) != 0; };
  if (!std::ranges::search_n(bytes, kHighBytesInARow, 0, is_high).empty())
    return detected_code_page(bytes);
  return std::ranges::adjacent_find(bytes, starts_utf8_sequence) == bytes.end()
             ? kWindows1252
             : "UTF-8 mixed with another encoding";
}

bool is_readable(std::string_view encoding) {
  return encoding == kUtf8 || encoding.starts_with("UTF-16") || encoding == kWindows1252;
}

std::size_t append_as_utf8(std::string_view bytes, const std::string& encoding, std::string& text) {
  if (encoding == kUtf8 && is_ascii(bytes)) {
    text += bytes;
    return bytes.size();
  }
  iconv_t converter = ::iconv_open(kUtf8, encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return 0;
  char* in = const_cast<char*>(bytes.data());
  std::size_t in_left = bytes.size();
  for (bool full = true; full;) {
    std::array<char, 16384> piece;  // NOLINT: iconv fills it
    char* out = piece.data();
    std::size_t out_left = piece.size();
    full = ::iconv(converter, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) &&
           errno == E2BIG;
    text.append(piece.data(), piece.size() - out_left);
  }
  ::iconv_close(converter);
  return bytes.size() - in_left;
}

namespace {

void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

/// By its content, so that a renamed file is known too. An .xlsx and an .ods are ZIP archives that
/// name their parts in plain text, and an .xls is a compound file with a stream called Workbook.
bool is_spreadsheet(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.starts_with("\xD0\xCF\x11\xE0")) return contains(bytes, "W\0o\0r\0k\0b\0o\0o\0k"sv);
  return bytes.starts_with("PK\x03\x04") &&
         (contains(bytes, "xl/work") || contains(bytes, "opendocument.spreadsheet"));
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view origin) {
  if (is_spreadsheet(bytes)) {
    throw unreadable_input(fmt::format("{} is a spreadsheet, which cannot be read", origin),
                           "Save its sheet as CSV (in UTF-8), and name that file instead.");
  }
  const std::string encoding = detect_encoding(bytes);
  if (!is_readable(encoding)) {
    throw unreadable_input(
        fmt::format("{} seems to be in {}", origin, encoding),
        "Save it as UTF-8, since other encodings cannot be told apart reliably.");
  }
  std::string text;
  if (append_as_utf8(bytes, encoding, text) != bytes.size() || contains(text, {"\0", 1})) {
    throw unreadable_input(fmt::format("{} is not text, or is cut off", origin),
                           "Save it as UTF-8 or UTF-16 text. If it is compressed, unpack it.");
  }
  while (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (contains(text, "\r")) unify_line_ends(text);
  return text;
}

std::string read_text(const fs::path& path, std::size_t limit) {
  return decode_text(read_bytes(path, limit), path.string());
}

std::string without_colours(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; (at = text.find("\x1B[")) != std::string_view::npos;) {
    plain += text.substr(0, at);
    const std::size_t letter = text.find_first_not_of("0123456789;:?", at + 2);
    text.remove_prefix(std::min(letter, text.size() - 1) + 1);
  }
  return plain += text;
}

}  // namespace ecocompute
