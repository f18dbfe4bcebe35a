#include "load/workload_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <vector>

#include "base/csv/csv_table.hpp"
#include "base/date_time.hpp"
#include "base/error.hpp"
#include "base/file/descriptor.hpp"
#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/foreign_json.hpp"
#include "load/chat_record.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kFirstHead = std::size_t{256} << 10;
constexpr std::size_t kLongestHead = std::size_t{64} << 20;
/// Beyond its head, the order of a trace is checked in so many blocks, spread evenly to its end.
constexpr std::size_t kOrderBlocks = 256;
constexpr std::size_t kOrderBlockBytes = std::size_t{16} << 10;
constexpr double kLongestRequest = 1e7;
/// We have no tokenizer. English runs to about this.
constexpr std::size_t kBytesPerToken = 4;
constexpr const char* kFormats =
    "A workload is a CSV table of Azure's (TIMESTAMP, ContextTokens, GeneratedTokens) or "
    "BurstGPT's (Timestamp, Request tokens, Response tokens), Mooncake's JSON lines (timestamp, "
    "input_length, output_length), or chats as JSON (ShareGPT's conversations, or messages).";

/// Some exporters quote every value.
std::optional<double> number_in(const Json& record, const char* key) {
  const auto quoted = find_string(record, key);
  return quoted ? parse_number(trim(*quoted)) : find_number(record, key);
}

/// The rows in the beginning of a file. Those that are no request have no tokens.
class HeadReader {
 public:
  HeadReader(std::string origin, const WorkloadNeeds& needs)
      : origin_(std::move(origin)),
        wants_times_(needs.seconds),
        usual_tokens_(needs.usual_tokens) {}

  void read(std::string_view text, bool whole) {
    if (trim(text).empty()) throw unreadable_input(origin_ + " is empty", kFormats);
    const std::string json = without_remarks(text);
    if (trim(json).starts_with('[')) return read_array(json, whole);
    const bool has_json_lines = trim(json).starts_with('{');
    if (has_json_lines) text = json;
    if (!whole) text = text.substr(0, text.rfind('\n') + 1);
    if (!text.empty()) has_json_lines ? read_lines(text) : read_table(text);
  }

  bool reads_lines() const { return unit_ == "line"; }

  std::string format;
  std::vector<WorkloadRow> rows;

 private:
  Error fault_at(std::size_t place, const std::string& cause, std::string remedy = kFormats) const {
    return invalid_input(fmt::format("{}, {} {}: {}", origin_, unit_, place, cause),
                         std::move(remedy));
  }

  int checked_token_count(std::optional<double> value, const char* name, std::size_t place) const {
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
      throw invalid_input(origin_ + " does not have the header of a known kind of workload",
                          kFormats);
    format = azure ? "Azure" : "BurstGPT";
    const char* prompt = azure ? "ContextTokens" : "Request tokens";
    const char* output = azure ? "GeneratedTokens" : "Response tokens";
    const CsvTable table(text, origin_, columns(prompt, output));
    for (const CsvTable::Row& row : table.rows()) {
      rows.push_back({.t_s = wants_times_ ? arrival_time(row) : 0,
                      .prompt_tokens = checked_token_count(row.number(prompt), prompt, row.line()),
                      .tokens = checked_token_count(row.number(output), output, row.line()),
                      .place = row.line()});
    }
  }

  double arrival_time(const CsvTable::Row& row) const {
    const std::string text = row.text("Timestamp").value();
    // A bare number in Azure's column would be a spreadsheet's count of days.
    if (format != "Azure" && !contains(text, ":")) return row.number("Timestamp").value();
    const auto time = parse_date_time(text);
    if (time && time->detail == DateTime::Detail::second && !time->has_remark)
      return time->unix_seconds();
    throw row.error(fmt::format("'{:.40}' is not a time such as 2023-11-16 18:17:03.98", text),
                    "A spreadsheet may have rewritten it. Use the file as it was published, or "
                    "give --rate, which needs no times.");
  }

  void read_lines(std::string_view text) {
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      if (!trim(line).empty()) read_record(parse_line(line), number);
    }
  }

  /// Where files were joined, a byte order mark may begin any line, and the parser passes over it.
  static Json parse_line(std::string_view line) {
    return nests_too_deeply(line) ? Json() : Json::parse(line, nullptr, false);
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
      throw fault_at(rows.size() + 1, "it is not JSON, or is cut off",
                     "Check that the file is whole.");
    }
  }

  void read_record(const Json& record, std::size_t place) {
    if (!record.is_object()) throw fault_at(place, "it is not a JSON object");
    if (format.empty()) format = chat_format(record).value_or("Mooncake");
    WorkloadRow row{.place = place};
    if (format != "Mooncake") {
      read_chat(record, row);
    } else {
      row.prompt_tokens =
          checked_token_count(number_in(record, "input_length"), "input_length", place);
      row.tokens = checked_token_count(number_in(record, "output_length"), "output_length", place);
      const auto ms = number_in(record, "timestamp");
      if (wants_times_ && !ms) throw fault_at(place, "timestamp is missing, or not a number");
      if (wants_times_) row.t_s = *ms / 1e3;
    }
    rows.push_back(std::move(row));
  }

  /// As in vLLM's benchmark, so that figures compare, a prompt and its reply need 4 tokens each.
  void read_chat(const Json& record, WorkloadRow& row) const {
    if (wants_times_) {
      throw usage_error(origin_ + " holds chats, and does not say when they arrive",
                        "Add --rate or --concurrency.");
    }
    ChatRequest chat = chat_request(record);
    const std::size_t prompt_tokens = chat.prompt.size() / kBytesPerToken;
    const std::size_t reply_tokens = chat.reply_bytes.value_or(0) / kBytesPerToken;
    if (chat.prompt.empty() || (chat.reply_bytes && std::min(prompt_tokens, reply_tokens) < 4))
      return;
    row.prompt_tokens = checked_token_count(std::max(1.0, static_cast<double>(prompt_tokens)),
                                            "the prompt", row.place);
    row.tokens =
        chat.reply_bytes
            ? checked_token_count(static_cast<double>(reply_tokens), "the reply", row.place)
            : checked_token_count(chat.max_tokens.value_or(usual_tokens_), "max_tokens", row.place);
    row.text = std::move(chat.prompt);
  }

  std::string origin_;
  bool wants_times_;
  int usual_tokens_;
  std::string_view unit_ = "line";
};

/// Cut after an ASCII byte, no character is split.
std::string_view whole_characters(std::string_view bytes) {
  const bool utf16 = detect_unicode_encoding(bytes) != std::string_view(kUtf8);
  const auto ends_well = [&] {
    if (!utf16) return (bytes.back() & 0x80) == 0;
    return bytes.size() % 2 == 0 && (bytes.back() == 0 || bytes[bytes.size() - 2] == 0);
  };
  while (!bytes.empty() && !ends_well()) bytes.remove_suffix(1);
  return bytes;
}

/// Follows a trace's times, to see whether they fall back as they do where two logs were joined.
struct OrderWatch {
  /// Requests that were only logged a little late do not count, nor does a fall that stays far
  /// from the part that is replayed.
  bool falls_back(const std::vector<WorkloadRow>& rows) {
    constexpr double late_logging_s = 5;
    return std::ranges::any_of(rows, [&](const WorkloadRow& row) {
      latest_s = std::max(latest_s, row.t_s);
      return row.t_s < std::midpoint(first_s, latest_s) ||
             row.t_s < std::min(first_s + replayed_s, latest_s - late_logging_s);
    });
  }

  double first_s = 0;
  double replayed_s = 0;
  double latest_s = first_s;
};

/// Whether blocks from all over a file of lines go on in the order of time from `head`, its start.
/// Nothing if the file cannot be read in blocks.
std::optional<bool> stays_in_order(const fs::path& path, std::string_view bytes,
                                   const HeadReader& head, const WorkloadNeeds& needs,
                                   OrderWatch order) {
  std::error_code no_size;
  const std::size_t size = fs::file_size(path, no_size);
  if (no_size || size <= bytes.size() || !head.reads_lines() ||
      detect_unicode_encoding(bytes) != std::string_view(kUtf8))
    return std::nullopt;
  std::size_t header_end = 0;
  for (std::size_t line = 1; line < head.rows.front().place; ++line)
    header_end = bytes.find('\n', header_end) + 1;
  std::ifstream file(path, std::ios::binary);
  const std::size_t step = std::max(kOrderBlockBytes, (size - bytes.size()) / kOrderBlocks);
  for (std::size_t start = bytes.size(), end = start; end < size; start += step) {
    // The last block ends with the file.
    start = std::max(end, std::min(start, size - kOrderBlockBytes));
    std::string block(std::min(kOrderBlockBytes, size - start), '\0');
    file.seekg(static_cast<std::streamoff>(start));
    file.read(block.data(), std::ssize(block));
    end = start + block.size();
    if (!contains(block, "\n")) continue;
    block.replace(0, block.find('\n') + 1, bytes.substr(0, header_end));
    HeadReader part(path.string(), needs);
    try {
      part.read(decode_text(whole_characters(block), path.string()), false);
    } catch (const Error&) {
      continue;  // Only the rows that are used must be sound.
    }
    if (order.falls_back(part.rows)) return false;
  }
  return true;
}

bool is_request(const WorkloadRow& row) { return row.prompt_tokens > 0 && row.tokens > 0; }

/// Keeps what is wanted of `rows`, and returns whether they held it all.
bool take_rows(std::vector<WorkloadRow> rows, const WorkloadNeeds& needs, WorkloadFile& file) {
  std::ranges::stable_sort(rows, {}, &WorkloadRow::t_s);
  double start_s = 0;
  for (WorkloadRow& row : rows) {
    if (!is_request(row)) {
      ++file.skipped;
      continue;
    }
    if (file.rows.empty()) start_s = row.t_s;
    const double row_s = row.t_s = rounded(row.t_s - start_s, 6);
    file.rows.push_back(std::move(row));
    if (needs.seconds ? row_s > *needs.seconds : file.rows.size() >= needs.count) return true;
  }
  return false;
}

}  // namespace

WorkloadFile read_workload(const fs::path& path, const WorkloadNeeds& needs) {
  const std::string origin = path.string();
  std::ifstream stream(path, std::ios::binary);
  std::string bytes;
  WorkloadFile file;
  // In a file that is out of order, the earliest requests may lie anywhere.
  std::optional<bool> in_order;
  if (!needs.seconds) in_order = true;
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
    HeadReader head(origin, needs);
    head.read(decode_text(whole ? std::string_view(bytes) : whole_characters(bytes), origin),
              whole);
    OrderWatch order{head.rows.empty() ? 0 : head.rows.front().t_s, needs.seconds.value_or(0)};
    if (order.falls_back(head.rows)) in_order = false;
    if (!in_order && !whole && !head.rows.empty())
      in_order = stays_in_order(path, bytes, head, needs, order);
    file = {.facts = {.name = path.filename().string(), .format = head.format}};
    const bool enough = take_rows(std::move(head.rows), needs, file);
    if (whole || (enough && in_order == true)) break;
    if (size == kLongestHead && in_order == false) {
      throw invalid_input(fmt::format("{} is not in order of time, and only {} can be sorted",
                                      origin, format_bytes(kLongestHead)),
                          "Sort it by time, or give --rate, which does not need its times.");
    }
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
