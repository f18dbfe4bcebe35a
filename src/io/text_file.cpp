#include "io/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string text(bytes.size() * 3, '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  ::iconv(converter, &in, &in_left, &out, &out_left);
  ::iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

std::optional<std::string> from_any_encoding(std::string_view bytes) {
  const bool two_bytes = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (two_bytes && bytes[0] != 0 && bytes[1] == 0)) {
    return to_utf8(bytes, "UTF-16LE");
  }
  if (bytes.starts_with("\xFE\xFF") || (two_bytes && bytes[0] == 0 && bytes[1] != 0)) {
    return to_utf8(bytes, "UTF-16BE");
  }
  if (std::ranges::all_of(bytes, [](char c) { return (c & 0x80) == 0; })) return std::string(bytes);
  if (auto text = to_utf8(bytes, "UTF-8")) return text;
  return to_utf8(bytes, "WINDOWS-1252");
}

void unify_line_ends(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view origin) {
  auto text = from_any_encoding(bytes);
  if (!text || text->find('\0') != std::string::npos) {
    throw unreadable_input(fmt::format("{} is not text, or is cut off", origin),
                           "Save it as UTF-8 or UTF-16 text.");
  }
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  while (text->starts_with(mark)) text->erase(0, mark.size());
  if (contains(*text, "\r")) unify_line_ends(*text);
  return std::move(*text);
}

std::string read_text(const fs::path& path, std::size_t limit) {
  return decode_text(read_bytes(path, limit), path.string());
}

}  // namespace ecocompute
