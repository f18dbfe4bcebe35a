#include "io/encoding.hpp"

#include <iconv.h>
#include <uchardet/uchardet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

namespace ecocompute {
namespace {

/// Other scripts have whole words of high bytes. Among Latin ones the detector only guesses: it
/// takes a few Swedish and German names for Polish.
constexpr std::ptrdiff_t kHighBytesInARow = 4;
constexpr std::size_t kBytesToDetect = 1 << 20;

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; });
}

std::string converted(std::string_view bytes, const std::string& encoding) {
  std::string text;
  append_as_utf8(bytes, encoding, text);
  return text;
}

/// Valid sequences of several bytes, and bytes that fit none.
struct Utf8Tally {
  std::size_t letters = 0;
  std::size_t strays = 0;
};

Utf8Tally tally_utf8(std::string_view bytes) {
  Utf8Tally tally;
  // Enough strays show that it is no UTF-8 at all.
  while (!bytes.empty() && tally.strays < 100) {
    std::string text;
    const std::size_t taken = append_as_utf8(bytes, kUtf8, text);
    tally.letters += static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return (c & 0xC0) == 0xC0; }));
    if (taken < bytes.size()) ++tally.strays;
    bytes.remove_prefix(std::min(taken + 1, bytes.size()));
  }
  return tally;
}

std::string code_page_of(std::string_view bytes) {
  bytes = bytes.substr(0, kBytesToDetect);
  const auto is_high = [](char c, int) { return (c & 0x80) != 0; };
  if (std::ranges::search_n(bytes, kHighBytesInARow, 0, is_high).empty()) return kWindows1252;
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  std::string name = uchardet_get_charset(detector.get());
  const bool western = name.empty() || name == "ISO-8859-1" || name == "ISO-8859-15" ||
                       converted(bytes, name) == converted(bytes, kWindows1252);
  return western ? kWindows1252 : name == kUtf8 ? "an unknown code page" : name;
}

}  // namespace

const char* unicode_encoding_of(std::string_view head) {
  if (head.size() < 2) return kUtf8;
  if (head.starts_with("\xFF\xFE") || (head[0] != 0 && head[1] == 0)) return "UTF-16LE";
  return head.starts_with("\xFE\xFF") || (head[0] == 0 && head[1] != 0) ? "UTF-16BE" : kUtf8;
}

std::string encoding_of(std::string_view bytes) {
  std::string unicode = unicode_encoding_of(bytes);
  if (unicode != kUtf8 || is_ascii(bytes) || bytes.find('\0') != std::string_view::npos)
    return unicode;
  const auto [letters, strays] = tally_utf8(bytes);
  if (strays == 0) return unicode;
  std::string page = code_page_of(bytes);
  // A code page's letters seldom form a valid sequence by chance.
  if (letters > 0 && (page == kWindows1252 || letters >= strays))
    return "UTF-8 mixed with another encoding";
  return page;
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

}  // namespace ecocompute
