#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace ecocompute {
namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char upper_letter(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), upper_letter);
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_letter, lower_letter);
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.emplace_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

namespace {

std::string joined_with(const char* last_joint, const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t at = 0; at < items.size(); ++at) {
    if (at > 0) text += at + 1 == items.size() ? last_joint : ", ";
    text += items[at];
  }
  return text;
}

}  // namespace

std::string joined_with_or(const std::vector<std::string>& choices) {
  return joined_with(" or ", choices);
}

std::string joined_with_and(const std::vector<std::string>& items) {
  return joined_with(" and ", items);
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

std::optional<std::string> closest_match(std::string_view typed,
                                         const std::vector<std::string>& candidates) {
  std::optional<std::string> best;
  std::size_t best_distance = 2 + (typed.size() / 4);
  for (const auto& candidate : candidates) {
    const auto distance = edit_distance(lower(typed), lower(candidate));
    if (distance < best_distance) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best;
}

std::size_t control_length(std::string_view text) {
  const auto within = [&](std::string_view first, std::string_view last) {
    const std::string_view start = text.substr(0, first.size());
    return start.size() == first.size() && start >= first && start <= last;
  };
  if (text.empty()) return 0;
  if (const auto byte = static_cast<unsigned char>(text[0]); byte < 0x80) {
    return byte < 0x20 || byte == 0x7f ? 1 : 0;
  }
  if (within("\xC2\x80", "\xC2\x9F") || text.starts_with("\xD8\x9C")) return 2;
  // U+200E and F, U+2028 to E, U+2066 to 9.
  const bool directs = within("\xE2\x80\x8E", "\xE2\x80\x8F") ||
                       within("\xE2\x80\xA8", "\xE2\x80\xAE") ||
                       within("\xE2\x81\xA6", "\xE2\x81\xA9");
  return directs ? 3 : 0;
}

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (int continuing = 0; !text.empty();) {
    const auto byte = static_cast<unsigned char>(text[0]);
    // Outside a UTF-8 character, these bytes are C1 controls to an 8-bit terminal.
    const bool stray = continuing == 0 && byte >= 0x80 && byte <= 0x9f;
    const std::size_t length = stray ? 1 : byte == '\n' || byte == '\t' ? 0 : control_length(text);
    continuing = length > 0 || byte < 0x80 ? 0
                 : byte >= 0xc0            ? std::countl_one(byte) - 1
                                           : std::max(0, continuing - 1);
    result += length > 0 ? ' ' : text[0];
    text.remove_prefix(std::max<std::size_t>(1, length));
  }
  return result;
}

std::string one_line(std::string_view text) { return replace_all(printable(text), "\n", " "); }

std::string shell_quote(std::string_view word) {
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyz0123456789_-+=.,:/@%";
  if (!word.empty() && lower(word).find_first_not_of(plain) == std::string::npos) {
    return std::string(word);
  }
  return "'" + replace_all(std::string(word), "'", "'\\''") + "'";
}

std::string percent_encoded(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain = std::isalnum(byte) != 0 || contains(keep, {&c, 1});
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string format_duration(double seconds) {
  const long whole = std::lround(seconds);
  if (whole < 90) return fmt::format("{} s", whole);
  if (whole < 600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  const long minutes = std::lround(seconds / 60);
  if (minutes < 90) return fmt::format("{} min", minutes);
  return fmt::format("{} h {:02} min", minutes / 60, minutes % 60);
}

std::string format_bytes(double bytes) {
  if (bytes >= 1e9) return fmt::format("{:.2f} GB", bytes / 1e9);
  if (bytes >= 1e6) return fmt::format("{:.0f} MB", bytes / 1e6);
  return fmt::format("{:.0f} kB", bytes / 1e3);
}

}  // namespace ecocompute
