#include "report/trace_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/text.hpp"
#include "report/excerpt.hpp"
#include "stats/integral.hpp"

namespace ecocompute {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

/// Tries the bare number first: nearly every cell is one, and trimming costs as much as parsing.
std::optional<double> parse_cell(std::string_view cell) {
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error == std::errc() && end == cell.data() + cell.size() && std::isfinite(value))
    return value;
  return parse_number(cell);
}

/// Reads a number such as 12.345 at `at`, and moves past it and the `stop` that must follow. Up to
/// 15 digits and their power of ten are exact as doubles, so the quotient is what from_chars gives.
inline bool take_plain_number(std::string_view text, std::size_t& at, char stop, double& value) {
  static constexpr std::array kPowers{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  std::uint64_t digits = 0;
  const auto take_digits = [&] {
    const std::size_t first = at;
    for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at) {
      digits = (10 * digits) + static_cast<std::uint64_t>(text[at] - '0');
    }
    return at - first;
  };
  const std::size_t whole = take_digits();
  std::size_t decimals = 0;
  if (at < text.size() && text[at] == '.') {
    ++at;
    decimals = take_digits();
  }
  if (whole == 0 || whole + decimals >= kPowers.size()) return false;
  value = static_cast<double>(static_cast<std::int64_t>(digits)) / kPowers[decimals];
  if (at == text.size() || text[at] != stop) return false;
  ++at;
  return true;
}

}  // namespace

void TraceReader::add(std::string_view bytes) {
  if (encoding_ == Encoding::undecided) {
    const std::string_view head = bytes.substr(0, kUtf8Mark.size() - undecoded_.size());
    undecoded_ += head;
    bytes.remove_prefix(head.size());
    if (undecoded_.size() < kUtf8Mark.size()) return;
    decide_encoding();
  }
  add_encoded(bytes);
}

void TraceReader::finish() {
  if (encoding_ == Encoding::undecided) decide_encoding();
  add_text("\n");
  if (!undecoded_.empty()) fail("the file ends inside a character");
  if (!header_seen_ && !fault_) fault_ = "the file is empty";
}

void TraceReader::decide_encoding() {
  std::string head = std::exchange(undecoded_, {});
  encoding_ = Encoding::plain;
  if (head == kUtf8Mark) {
    encoding_ = Encoding::marked;
    head.clear();
  } else if (head.size() >= 2 && (head.starts_with("\xFF\xFE") || head[1] == 0)) {
    encoding_ = Encoding::utf16_little;
  } else if (head.size() >= 2 && (head.starts_with("\xFE\xFF") || head[0] == 0)) {
    encoding_ = Encoding::utf16_big;
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) head.erase(0, 2);
  add_encoded(head);
}

void TraceReader::add_encoded(std::string_view bytes) {
  if (encoding_ == Encoding::plain || encoding_ == Encoding::marked) return add_text(bytes);
  // All that counts in a trace is ASCII, so UTF-16 needs only narrowing.
  undecoded_ += bytes;
  const std::size_t low = encoding_ == Encoding::utf16_little ? 0 : 1;
  std::string text(undecoded_.size() / 2, '?');
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (undecoded_[(2 * i) + 1 - low] == 0) text[i] = undecoded_[(2 * i) + low];
  }
  undecoded_.erase(0, 2 * text.size());
  add_text(text);
}

std::string_view TraceReader::add_plain_rows(std::string_view text) {
  while (true) {
    PowerSample sample{};
    std::size_t at = 0;
    if (!take_plain_number(text, at, ',', sample.t_s) ||
        !take_plain_number(text, at, '\n', sample.watts) ||
        (last_time_ && sample.t_s < *last_time_)) {
      return text;
    }
    last_time_ = sample.t_s;
    batch_.push_back(sample);
    ++line_number_;
    text.remove_prefix(at);
  }
}

void TraceReader::add_text(std::string_view text) {
  while (!text.empty() && !fault_) {
    if (std::exchange(after_cr_, false) && text.front() == '\n') {
      text.remove_prefix(1);
      continue;
    }
    if (header_seen_ && unfinished_line_.empty()) text = add_plain_rows(text);
    const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
    const std::string_view piece(text.begin(), end);
    if (unfinished_line_.size() + piece.size() > kLongestLine) {
      fail(fmt::format("it is longer than {} characters", kLongestLine));
    } else if (end == text.end()) {
      unfinished_line_ += piece;
      break;
    } else {
      add_line(unfinished_line_.empty() ? piece : std::string_view(unfinished_line_ += piece));
      unfinished_line_.clear();
      ++line_number_;
      after_cr_ = *end == '\r';
      text.remove_prefix(piece.size() + 1);
    }
  }
  consume_(batch_);
  batch_.clear();
}

void TraceReader::add_line(std::string_view line) {
  const auto comma = std::ranges::find(line, ',');
  if (comma == line.end() && trim(line).empty()) return;
  const std::string_view first(line.begin(), comma);
  const std::string_view rest(comma == line.end() ? comma : comma + 1, line.end());
  if (header_seen_) return add_row(line, first, {rest.begin(), std::ranges::find(rest, ',')});
  header_seen_ = true;
  if (trim(first) != "t_s" || trim(rest) != "power_w") {
    fail(fmt::format("the header is '{}', not 't_s,power_w'", excerpt(line)));
  }
}

void TraceReader::add_row(std::string_view line, std::string_view time, std::string_view power) {
  const auto t_s = parse_cell(time);
  const auto watts = parse_cell(power);
  if (!t_s || !watts) return fail(fmt::format("'{}' is not two finite numbers", excerpt(line)));
  if (*watts < 0) return fail(fmt::format("the power is negative, {} W", *watts));
  if (last_time_ && *t_s < *last_time_) {
    return fail(fmt::format("time runs backwards, from {} s to {} s", *last_time_, *t_s));
  }
  last_time_ = t_s;
  batch_.push_back({*t_s, *watts});
}

void TraceReader::fail(const std::string& cause) {
  if (!fault_) fault_ = fmt::format("line {}: {}", line_number_, cause);
}

void TraceCut::add(std::size_t row, const PowerSample& sample) {
  if (rows++ == 0) {
    first_row = row;
    first = sample;
  } else {
    joules += trapezoid(last, sample);
    longest_gap_s = std::max(longest_gap_s, sample.t_s - last.t_s);
  }
  watts_sum += sample.watts;
  last = sample;
}

}  // namespace ecocompute
