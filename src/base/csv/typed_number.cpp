#include "base/csv/typed_number.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestNumber = 64;

/// With plain ASCII for the minus sign and for the spaces that group digits, and no percent sign.
std::string plain_number_text(std::string_view typed) {
  std::string text = replace_all(std::string(typed), "\u2212", "-");
  for (const char* space : {"\u00a0", "\u202f", "\u2009", "\u2019", "'"}) {
    text = replace_all(std::move(text), space, " ");
  }
  std::string_view rest = trim(text);
  if (rest.ends_with('%')) rest.remove_suffix(1);
  return std::string(trim(rest));
}

/// Whether the digits come in threes after each of `marks`, as in "12,345,678".
bool is_grouped(std::string_view whole, std::string_view marks) {
  if (whole.starts_with('-') || whole.starts_with('+')) whole.remove_prefix(1);
  const std::size_t first = whole.find_first_of(marks);
  if (first == std::string_view::npos) return true;
  if (first == 0 || first > 3 || whole[0] == '0' || (whole.size() - first) % 4 != 0) return false;
  for (std::size_t i = first; i < whole.size(); ++i) {
    const bool expected =
        (i - first) % 4 == 0 ? whole[i] == whole[first] : whole[i] >= '0' && whole[i] <= '9';
    if (!expected) return false;
  }
  return true;
}

std::optional<double> read_with(const std::string& text, char decimal_mark,
                                std::string_view group_marks) {
  const std::size_t mark = std::min(text.find(decimal_mark), text.size());
  std::string digits = text.substr(0, mark);
  if (!is_grouped(digits, group_marks)) return std::nullopt;
  std::erase_if(digits, [&](char c) { return group_marks.find(c) != std::string_view::npos; });
  if (mark < text.size()) digits += "." + text.substr(mark + 1);
  return parse_number(digits);
}

}  // namespace

NumberReadings read_typed_number(std::string_view text) {
  if (text.size() > kLongestNumber) return {};
  const std::string cleaned = plain_number_text(text);
  return {read_with(cleaned, '.', ", "), read_with(cleaned, ',', ". ")};
}

}  // namespace ecocompute
