#include "traffic/workload_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <fstream>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "engine/foreign_json.hpp"
#include "io/csv_table.hpp"
#include "io/descriptor.hpp"
#include "io/encoding.hpp"
#include "io/sha256.hpp"
#include "io/text_file.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kFirstHead = std::size_t{256} << 10;
constexpr std::size_t kLongestHead = std::size_t{64} << 20;
constexpr double kLongestRequest = 1e7;
/// We have no tokenizer. English runs to about this.
constexpr std::size_t kBytesPerToken = 4;
constexpr const char* kFormats =
    "A workload is a CSV table of Azure's (TIMESTAMP, ContextTokens, GeneratedTokens) or "
    "BurstGPT's (Timestamp, Request tokens, Response tokens), Mooncake's JSON lines (timestamp, "
    "input_length, output_length) or ShareGPT's JSON (conversations).";

/// "2023-11-16 18:17:03.9799600", with or without a zone, in seconds.
std::optional<double> seconds_of_date(const std::string& text) {
  std::tm parts{};
  const std::string plain =
      replace_all(replace_all(replace_all(text, "T", " "), "/", "-"), ",", ".");
  const char* rest = ::strptime(plain.c_str(), "%Y-%m-%d %H:%M:", &parts);
  if (rest == nullptr || parts.tm_year < 0) return std::nullopt;
  const std::string_view tail = rest;
  const std::size_t zone = std::min(tail.find_first_not_of("0123456789."), tail.size());
  const auto seconds = parse_number(tail.substr(0, zone));
  if (zone < tail.size() && ::strptime(rest + zone, "%z", &parts) == nullptr) return std::nullopt;
  const long offset_s = parts.tm_gmtoff;
  if (!seconds) return std::nullopt;
  return static_cast<double>(::timegm(&parts) - offset_s) + *seconds;
}

/// The rows in the beginning of a file. Those that are no request have no tokens.
class HeadReader {
 public:
  HeadReader(std::string origin, bool wants_times)
      : origin_(std::move(origin)), wants_times_(wants_times) {}

  void read(std::string_view text, bool whole) {
    const std::string_view start = trim(text);
    if (start.empty()) throw unreadable_input(origin_ + " is empty", kFormats);
    if (start.starts_with('[')) return read_array(text, whole);
    if (!whole) text = text.substr(0, text.rfind('\n') + 1);
    if (!text.empty()) start.starts_with('{') ? read_lines(text) : read_table(text);
  }

  std::string format;
  std::vector<WorkloadRow> rows;

 private:
  Error fault_at(std::size_t place, const std::string& cause, std::string remedy = kFormats) const {
    return invalid_input(fmt::format("{}, {} {}: {}", origin_, unit_, place, cause),
                         std::move(remedy));
  }

  int length_of(std::optional<double> value, const char* name, std::size_t place) const {
    if (value >= 0 && value <= kLongestRequest && *value == std::floor(*value))
      return static_cast<int>(*value);
    throw fault_at(place, fmt::format("{} is {}not a count of tokens", name,
                                      value ? fmt::format("{}, ", *value) : "missing, or "));
  }

  void read_table(std::string_view text) {
    using Kind = CsvColumn::Kind;
    const auto columns = [&](const char* prompt, const char* output) {
      return std::vector<CsvColumn>{{"Timestamp", Kind::number, wants_times_, {}, true},
                                    {prompt, Kind::number, true, {}, true},
                                    {output, Kind::number, true, {}, true}};
    };
    const auto names = [&](const char* heading) {
      return CsvTable::has_header(text, {{heading, Kind::number, true, {}, true}});
    };
    const bool azure = names("ContextTokens") || names("GeneratedTokens");
    if (!azure && !names("Request tokens") && !names("Response tokens"))
      throw invalid_input(origin_ + " has no header that we know", kFormats);
    format = azure ? "Azure" : "BurstGPT";
    const char* prompt = azure ? "ContextTokens" : "Request tokens";
    const char* output = azure ? "GeneratedTokens" : "Response tokens";
    const CsvTable table(text, origin_, columns(prompt, output));
    for (const CsvTable::Row& row : table.rows()) {
      rows.push_back({.t_s = wants_times_ ? time_of(row) : 0,
                      .prompt_tokens = length_of(row.number(prompt), prompt, row.line()),
                      .tokens = length_of(row.number(output), output, row.line()),
                      .place = row.line()});
    }
  }

  double time_of(const CsvTable::Row& row) const {
    const std::string text = row.text("Timestamp").value();
    // A bare number in Azure's column would be a spreadsheet's count of days.
    if (format != "Azure" && !contains(text, ":")) return row.number("Timestamp").value();
    if (const auto seconds = seconds_of_date(text)) return *seconds;
    throw row.error(fmt::format("'{:.40}' is not a time such as 2023-11-16 18:17:03.98", text),
                    "A spreadsheet may have rewritten it. Use the file as it was published, or "
                    "give --rate, which needs no times.");
  }

  void read_lines(std::string_view text) {
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      if (!trim(line).empty()) read_record(Json::parse(line, nullptr, false), number);
    }
  }

  void read_array(std::string_view text, bool whole) {
    unit_ = "item";
    const auto take = [&](int depth, Json::parse_event_t event, Json& item) {
      using enum Json::parse_event_t;
      if (depth != 1 || event == object_start || event == array_start) return true;
      read_record(item, rows.size() + 1);
      return false;
    };
    try {
      std::ignore = Json::parse(text, take);
    } catch (const Json::exception& fault) {
      const auto* syntax = dynamic_cast<const Json::parse_error*>(&fault);
      if (!whole && syntax != nullptr && syntax->byte >= text.size()) return;
      throw fault_at(rows.size() + 1, "it is not JSON, or is cut off", "Check that it is whole.");
    }
  }

  void read_record(const Json& record, std::size_t place) {
    if (!record.is_object()) throw fault_at(place, "it is not a JSON object");
    if (format.empty()) format = record.contains("conversations") ? "ShareGPT" : "Mooncake";
    WorkloadRow row{.place = place};
    if (format == "ShareGPT") {
      read_talk(find(record, "conversations"), row);
    } else {
      row.prompt_tokens = length_of(find_number(record, "input_length"), "input_length", place);
      row.tokens = length_of(find_number(record, "output_length"), "output_length", place);
      const auto ms = find_number(record, "timestamp");
      if (wants_times_ && !ms) throw fault_at(place, "timestamp is missing, or not a number");
      if (wants_times_) row.t_s = *ms / 1e3;
    }
    rows.push_back(std::move(row));
  }

  /// As vLLM's benchmark does, so that figures compare: the first turn is the prompt, the second
  /// gives the length, and each must have 4 tokens.
  void read_talk(const Json& turns, WorkloadRow& row) const {
    if (wants_times_) {
      throw usage_error(origin_ + " is ShareGPT's, and has no times",
                        "Add --rate or --concurrency.");
    }
    if (!turns.is_array() || turns.size() < 2) return;
    std::string prompt = find_string(turns[0], "value").value_or("");
    const std::size_t answer = find_string(turns[1], "value").value_or("").size() / kBytesPerToken;
    if (std::min(prompt.size() / kBytesPerToken, answer) < 4) return;
    row.prompt_tokens = static_cast<int>(prompt.size() / kBytesPerToken);
    row.tokens = static_cast<int>(answer);
    row.text = std::move(prompt);
  }

  std::string origin_;
  bool wants_times_;
  const char* unit_ = "line";
};

/// Cut after an ASCII byte, no character is split.
std::string_view whole_characters(std::string_view bytes) {
  const bool utf16 = unicode_encoding_of(bytes) != std::string_view(kUtf8);
  const auto ends_well = [&] {
    if (!utf16) return (bytes.back() & 0x80) == 0;
    return bytes.size() % 2 == 0 && (bytes.back() == 0 || bytes[bytes.size() - 2] == 0);
  };
  while (!bytes.empty() && !ends_well()) bytes.remove_suffix(1);
  return bytes;
}

bool is_request(const WorkloadRow& row) { return row.prompt_tokens > 0 && row.tokens > 0; }

/// Keeps what is wanted of `rows`, and returns whether they held it all.
bool take_rows(std::vector<WorkloadRow> rows, std::size_t count, std::optional<double> seconds,
               WorkloadFile& file) {
  std::ranges::stable_sort(rows, {}, &WorkloadRow::t_s);
  double start_s = 0;
  for (WorkloadRow& row : rows) {
    if (!is_request(row)) {
      ++file.skipped;
      continue;
    }
    if (file.rows.empty()) start_s = row.t_s;
    row.t_s = rounded(row.t_s - start_s, 6);
    file.rows.push_back(std::move(row));
    if (seconds ? file.rows.back().t_s > *seconds : file.rows.size() >= count) return true;
  }
  return false;
}

}  // namespace

WorkloadFile read_workload(const fs::path& path, std::size_t count, std::optional<double> seconds) {
  const std::string origin = path.string();
  std::ifstream stream(path, std::ios::binary);
  std::string bytes;
  WorkloadFile file;
  for (std::size_t size = kFirstHead; size <= kLongestHead; size *= 4) {
    const std::size_t held = bytes.size();
    bytes.resize(size);
    stream.read(bytes.data() + held, static_cast<std::streamsize>(size - held));
    if (!stream.is_open() || stream.bad()) {
      throw unreadable_input(fmt::format("cannot read {}: {}", origin, system_message()),
                             "Check --workload, and the file's permissions.");
    }
    bytes.resize(held + static_cast<std::size_t>(stream.gcount()));
    const bool whole = stream.eof();
    HeadReader head(origin, seconds.has_value());
    head.read(decode_text(whole ? std::string_view(bytes) : whole_characters(bytes), origin),
              whole);
    // In a file that is out of order, the earliest requests may lie anywhere.
    const bool in_order = std::ranges::is_sorted(head.rows, {}, &WorkloadRow::t_s);
    file = {.facts = {.name = path.filename().string(), .format = head.format}};
    const bool enough = take_rows(std::move(head.rows), count, seconds, file);
    if (whole || (enough && in_order)) break;
    if (size == kLongestHead && !in_order)
      throw invalid_input(origin + " is not in order of time", "Sort it, or give --rate.");
  }
  if (file.rows.empty()) throw invalid_input(origin + " holds no request", kFormats);
  Sha256 digest;
  for (const WorkloadRow& row : file.rows) {
    digest.add(fmt::format("{:.3f} {} {} {}\n", row.t_s, row.prompt_tokens, row.tokens, row.text));
  }
  file.facts.requests = std::ssize(file.rows);
  file.facts.sha256 = digest.finish();
  return file;
}

}  // namespace ecocompute
