#include "traffic/token_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "engine/foreign_json.hpp"
#include "engine/server/completion.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestEvent = std::size_t{4} << 20;
constexpr std::size_t kLongestRefusal = 8192;

std::optional<std::int64_t> count_from(std::string_view value) {
  std::int32_t count = -1;
  std::from_chars(value.data(), value.data() + value.size(), count);
  return count < 0 ? std::nullopt : std::optional<std::int64_t>(count);
}

/// Calls `visit(key, rest)` for the keys of a JSON text, at any depth, and builds nothing. Quotes
/// inside a string are escaped, so its words are never taken for a key.
void for_each_key(std::string_view json, const auto& visit) {
  for (std::size_t colon = 0; (colon = json.find(':', colon + 1)) != std::string_view::npos;) {
    if (colon < 2 || json[colon - 1] != '"') continue;
    const std::size_t start = json.rfind('"', colon - 2) + 1;
    std::string_view rest = json.substr(colon + 1);
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    visit(json.substr(start, colon - 1 - start), rest);
  }
}

}  // namespace

std::int64_t TokenStream::add(unsigned status, std::string_view bytes) {
  if (status != 200) {
    unfinished_ += bytes.substr(0, kLongestRefusal - unfinished_.size());
    return 0;
  }
  const std::int64_t before = units_;
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
    const std::string_view line = bytes.substr(0, end);
    read_line(unfinished_.empty() ? line : std::string_view(unfinished_.append(line)));
    unfinished_.clear();
    bytes.remove_prefix(end + 1);
  }
  unfinished_ += bytes;
  if (unfinished_.size() > kLongestEvent) {
    error = "an event of its stream has no end";
    unfinished_.clear();
  }
  return units_ - before;
}

std::int64_t TokenStream::finish(unsigned status, const std::string& fault) {
  const std::int64_t before = units_;
  if (status == 200) {
    if (fault.empty()) read_line(unfinished_);
  } else if (status != 0) {
    const std::string message =
        parse_completion(unfinished_)
            .error.value_or(find_string(parse_foreign_object(unfinished_), "message")
                                .value_or(std::string(trim(unfinished_))));
    error = fmt::format("HTTP {}{}{}", status, message.empty() ? "" : ": ", message);
  }
  if (!error && !fault.empty()) error = fault;
  if (!error && !tokens) error = "it sent no usage, so its tokens cannot be counted";
  if (!error && tokens == 0) error = "it ended with no token";
  return units_ - before;
}

void TokenStream::read_line(std::string_view line) {
  if (line.starts_with(':')) return;
  bool has_text = false;
  bool is_unusual = false;
  std::optional<std::int64_t> count;
  for_each_key(line, [&](std::string_view key, std::string_view value) {
    using namespace std::string_view_literals;
    if (key == "text"sv || key == "content"sv || key == "reasoning"sv ||
        key == "reasoning_content"sv || key == "response"sv || key == "thinking"sv) {
      has_text |= value.starts_with('"') && !value.starts_with(R"("")");
    } else if (key == "completion_tokens"sv || key == "eval_count"sv) {
      count = count_from(value);
    } else if (key == "prompt_tokens"sv || key == "prompt_eval_count"sv) {
      prompt_tokens = count_from(value);
    } else if (key == "cached_tokens"sv || key == "cache_n"sv) {
      cached_tokens = std::max(cached_tokens, count_from(value).value_or(0));
    } else if (key == "error"sv || key == "truncated"sv) {
      is_unusual = true;
    }
  });
  if (is_unusual) {
    const Completion completion = parse_completion(std::string(line));
    if (completion.error) error = completion.error;
    if (completion.truncated) error = "it truncated the context";
  }
  // Ollama's usage holds zeros until its last event.
  if (count > 0 || (count && units_ == 0 && !has_text)) tokens = count;
  if (has_text && tokens == 0) tokens.reset();
  counts_as_it_goes_ |= count > 0 && units_ == 0;
  if (counts_as_it_goes_) {
    units_ = std::max(units_, count.value_or(0));
  } else if (has_text) {
    ++units_;
  }
}

}  // namespace ecocompute
