#include "formats/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/excerpt.hpp"
#include "base/file/text_file.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "model/trace.hpp"

namespace ecocompute {

std::string trace_to_csv(std::span<const PowerSample> trace) {
  std::string csv = "t_s,power_w\n";
  for (const PowerSample& sample : trace) {
    fmt::format_to(std::back_inserter(csv), "{:.3f},{:.3f}\n", sample.t_s, sample.watts);
  }
  return csv;
}

Json describe_trace_file(const std::string& name, std::size_t samples, const std::string& csv) {
  return {{"file", name}, {"samples", samples}, {"sha256", sha256(csv)}, {"bytes", csv.size()}};
}

void add_window_proof(Json& item, std::size_t first, std::size_t count, Joules integral) {
  item["sample_window"] = {{"first_sample", first}, {"last_sample", first + count - 1}};
  item["integral"] = {
      {"rule", "trapezoid-csv-v1"}, {"value", rounded(integral.value(), 6)}, {"unit", "joules"}};
}

namespace {

constexpr std::size_t kLongestCharacter = 4;

/// Reads a bare number at `at`, and moves past it and the `stop` that must follow.
bool take_plain_number(std::string_view text, std::size_t& at, char stop, double& value) {
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + at, last, value);
  if (error != std::errc() || end == last || *end != stop || !std::isfinite(value)) return false;
  at = static_cast<std::size_t>(end - text.data()) + 1;
  return true;
}

}  // namespace

void TraceReader::add(std::string_view bytes) {
  if (fault_) return;
  if (encoding_ == kUtf8) return add_text(bytes);
  undecoded_ += bytes;
  if (!encoding_.empty() || undecoded_.size() >= kLongestCharacter) add_undecoded();
}

void TraceReader::finish() {
  add_undecoded();
  add_text("\n");
  if (!undecoded_.empty()) fail("the file ends inside a character");
  if (!header_seen_ && !fault_) fault_ = "the file is empty";
}

void TraceReader::add_undecoded() {
  const bool first = encoding_.empty();
  if (first) encoding_ = detect_unicode_encoding(undecoded_);
  std::string text;
  // All that counts in a trace is ASCII, so UTF-8 needs no check.
  if (encoding_ == kUtf8) text = std::exchange(undecoded_, {});
  undecoded_.erase(0, append_as_utf8(undecoded_, encoding_, text));
  const bool marked = first && text.starts_with(kByteOrderMark);
  if (first) plain_ = encoding_ == kUtf8 && !marked;
  add_text(std::string_view(text).substr(marked ? kByteOrderMark.size() : 0));
  if (undecoded_.size() >= kLongestCharacter) fail("it is not text");
}

std::string_view TraceReader::add_plain_rows(std::string_view text) {
  while (true) {
    PowerSample sample{};
    std::size_t at = 0;
    if (!take_plain_number(text, at, ',', sample.t_s) ||
        !take_plain_number(text, at, '\n', sample.watts) || sample.watts < 0 ||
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
  const auto t_s = parse_number(time);
  const auto watts = parse_number(power);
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
