#include "base/excerpt.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ecocompute {

std::string excerpt(std::string_view text, std::size_t most_bytes) {
  std::size_t end = std::min(text.size(), most_bytes);
  const auto inside_a_letter = [&] { return (static_cast<unsigned char>(text[end]) >> 6) == 2; };
  while (end > 0 && end < text.size() && inside_a_letter()) --end;
  std::string line = printable(text.substr(0, end));
  std::ranges::replace(line, '\n', ' ');
  return end < text.size() ? line + "..." : line;
}

std::string json_excerpt(const Json& value) { return excerpt(trim(to_line(value))); }

}  // namespace ecocompute
