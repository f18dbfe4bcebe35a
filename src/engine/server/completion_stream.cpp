#include "engine/server/completion_stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "engine/foreign_json.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestEvent = std::size_t{4} << 20;
constexpr std::size_t kLongestRefusal = 8192;
/// llama.cpp may run this many tokens past the limit to finish a character of several bytes.
constexpr int kTokensToFinishCharacter = 4;
constexpr double kMostOvershootShare = 0.02;
/// Events that are closer than this were sent together, since no model on a card is so quick.
constexpr double kGapBetweenBurstsS = 3e-4;
/// With this many bursts, the first is 5% of the reply, and the time per token errs by no more.
constexpr std::int64_t kBurstsThatShowPace = 20;

/// Any other reason, such as "abort", "error" or "content_filter", means that the model was cut
/// off.
constexpr auto kOrdinaryFinishReasons = std::to_array<std::string_view>(
    {"length", "max_tokens", "max_length", "stop", "stop_sequence", "eos", "eos_token", "end_turn",
     "tool_calls", "function_call"});

enum class EventKey : std::uint8_t {
  other,
  text,
  tokens,
  prompt_tokens,
  cached_tokens,
  drafted_tokens,
  reasoning_tokens,
  finish_reason,
  done,
  object,
  error,
  truncated
};

EventKey event_key(std::string_view name) {
  using namespace std::string_view_literals;
  using enum EventKey;
  if (name == "text"sv || name == "content"sv || name == "reasoning"sv ||
      name == "reasoning_content"sv || name == "arguments"sv || name == "response"sv ||
      name == "thinking"sv)
    return text;
  if (name == "completion_tokens"sv || name == "eval_count"sv) return tokens;
  if (name == "prompt_tokens"sv || name == "prompt_eval_count"sv) return prompt_tokens;
  if (name == "cached_tokens"sv || name == "cache_n"sv) return cached_tokens;
  if (name == "draft_n"sv || name == "total_draft_tokens_count"sv) return drafted_tokens;
  if (name == "reasoning_tokens"sv) return reasoning_tokens;
  if (name == "finish_reason"sv || name == "done_reason"sv) return finish_reason;
  if (name == "done"sv) return done;
  if (name == "object"sv) return object;
  if (name == "error"sv) return error;
  return name == "truncated"sv ? truncated : other;
}

/// Steps through the keys of a JSON text, at any depth. Words inside a string are never a key.
class KeyScanner {
 public:
  explicit KeyScanner(std::string_view json) : rest_(json) {}

  /// False after the last key.
  bool next() {
    while (const auto name = take_string()) {
      skip_spaces();
      if (!rest_.starts_with(':')) continue;
      rest_.remove_prefix(1);
      skip_spaces();
      key = *name;
      return true;
    }
    return false;
  }

  /// The key's value with its escapes left in, if that is a string.
  std::optional<std::string_view> string() {
    return rest_.starts_with('"') ? take_string() : std::nullopt;
  }

  std::optional<std::int64_t> count() const {
    std::int64_t value = -1;
    std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    return value < 0 ? std::nullopt
                     : std::optional<std::int64_t>(std::min<std::int64_t>(value, INT32_MAX));
  }

  bool value_is(std::string_view literal) const { return rest_.starts_with(literal); }

  std::string_view key;
  /// Whether the text ended inside a string.
  bool cut = false;

 private:
  void skip_spaces() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  }

  std::optional<std::string_view> take_string() {
    const char* const end = rest_.data() + rest_.size();
    const char* at = rest_.data();
    while (at != end && *at != '"') ++at;
    if (at == end) return std::nullopt;
    const char* const start = ++at;
    for (; at != end && *at != '"'; ++at) {
      if (*at == '\\' && at + 1 != end) ++at;
    }
    cut = at == end;
    rest_ = cut ? std::string_view() : std::string_view(at + 1, end);
    return cut ? std::nullopt : std::optional(std::string_view(start, at));
  }

  std::string_view rest_;
};

bool has_wide_character(std::string_view escaped) {
  return std::ranges::any_of(escaped, [](char byte) { return (byte & 0x80) != 0; }) ||
         (escaped.size() >= 6 && contains(escaped, "\\u"));
}

/// The message of an error, wherever servers put it, or else all of `text`.
std::string error_message(std::string_view text) {
  const Json body = parse_foreign_object(text);
  for (const char* path : {"error/message", "error", "message", "detail"}) {
    if (auto message = find_string(body, path)) return std::move(*message);
  }
  return std::string(trim(text).substr(0, kLongestRefusal));
}

}  // namespace

int most_overshoot(int asked) {
  return std::max(kTokensToFinishCharacter, static_cast<int>(kMostOvershootShare * asked));
}

std::int64_t CompletionStream::add(unsigned status, std::string_view bytes, double t_s) {
  if (status != 200) {
    if (unfinished_line_.size() < kLongestRefusal)
      unfinished_line_ += bytes.substr(0, kLongestRefusal - unfinished_line_.size());
    return 0;
  }
  const std::int64_t before = units_;
  for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
    const std::string_view line = bytes.substr(0, end);
    read_line(unfinished_line_.empty() ? line : std::string_view(unfinished_line_.append(line)));
    unfinished_line_.clear();
    bytes.remove_prefix(end + 1);
  }
  if (!bytes.empty()) unfinished_line_ += bytes;
  if (unfinished_line_.size() > kLongestEvent) {
    fail(CompletionFault::Kind::error, "an event of its stream has no end");
    unfinished_line_.clear();
  }
  return note_arrival(before, t_s);
}

std::int64_t CompletionStream::finish(unsigned status, const std::string& broken, double t_s,
                                      const ExpectedCompletion& expected) {
  using enum CompletionFault::Kind;
  const std::int64_t before = units_;
  const std::string_view rest = trim(unfinished_line_);
  if (status != 200 && status != 0) {
    fail(refused,
         fmt::format("HTTP {}{}{}", status, rest.empty() ? "" : ": ", error_message(rest)));
  } else if (!rest.starts_with("data:") || rest.ends_with('}') || rest.ends_with("[DONE]")) {
    read_line(rest);
  } else {
    fail(broken_off, "it broke off its stream inside an event");
  }
  if (awaits_error_) fail(error, "its stream reported an error");
  if (!broken.empty()) fail(broken_off, broken);
  check_prompt(expected);
  check_length(expected);
  // Tokens that have no text show only in the count.
  if (!fault) units_ = std::max<std::int64_t>(units_, 1);
  return note_arrival(before, t_s);
}

std::optional<std::int64_t> CompletionStream::credible_tokens(int asked) const {
  if (!tokens) return std::nullopt;
  return std::min({*tokens, std::int64_t{asked} + most_overshoot(asked), most_tokens_in_text()});
}

bool CompletionStream::came_in_bursts() const {
  const std::int64_t made = tokens.value_or(units_);
  // Speculation puts a few tokens into one event, but only a buffer sends many events together.
  const bool large = chunks_ >= 3 * bursts_ || made >= 8 * bursts_;
  // A gateway may take a while to pour out a long reply that it held.
  const bool poured =
      last_s.value_or(0) - first_s.value_or(0) < kGapBetweenBurstsS * static_cast<double>(made);
  return bursts_ > 0 && made > 1 &&
         (bursts_ == 1 || (large && (poured || bursts_ < kBurstsThatShowPace)));
}

void CompletionStream::read_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.empty() || line.starts_with(':')) return;
  if (line.starts_with("data:")) {
    line.remove_prefix(5);
  } else if (line.starts_with("event:")) {
    awaits_error_ |= trim(line.substr(6)) == "error";
    return;
  } else if (line.starts_with("error:")) {
    // Older builds of llama-server have this field of their own.
    line.remove_prefix(6);
    awaits_error_ = true;
  }
  if (awaits_error_) {
    fail(CompletionFault::Kind::error, "its stream reported an error: " + error_message(line));
  } else if (!line.ends_with('}') && trim(line) == "[DONE]") {
    said_done_ = true;
  } else {
    read_event(line);
  }
}

bool CompletionStream::read_text_alone(std::string_view json) {
  const std::string_view envelope = envelope_;
  if (envelope.empty() || json.size() <= envelope.size() ||
      !json.starts_with(envelope.substr(0, text_start_)) ||
      !json.ends_with(envelope.substr(text_start_)))
    return false;
  const std::string_view text = json.substr(text_start_, json.size() - envelope.size());
  if (std::ranges::any_of(text, [](char byte) { return byte == '"' || byte == '\\'; }))
    return false;
  add_text(text);
  ++chunks_;
  count_units(std::nullopt, true);
  return true;
}

void CompletionStream::add_text(std::string_view escaped) {
  text_bytes_ += std::ssize(escaped);
  ends_in_wide_character_ = has_wide_character(escaped);
  // In prose, a token has a word's space and its first two letters at least, and then two more.
  for (const char byte : escaped) {
    const bool is_letter = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
    if (is_letter && word_letters_ < kLongestWord) {
      ++word_letters_;
      joined_bytes_ += word_letters_ == 1 || word_letters_ % 2 == 0 ? 1 : 0;
    } else {
      word_letters_ = byte == ' ' ? 0 : kLongestWord;
    }
  }
}

void CompletionStream::read_event(std::string_view json) {
  if (read_text_alone(json)) return;
  std::string_view last_text;
  const std::int64_t bytes_before = text_bytes_;
  std::optional<std::int64_t> count;
  bool has_text_key = false;
  bool is_error = false;
  KeyScanner scanner(json);
  while (scanner.next()) {
    switch (event_key(scanner.key)) {
      case EventKey::text:
        has_text_key = true;
        if (const auto text = scanner.string(); text && !text->empty()) add_text(last_text = *text);
        break;
      case EventKey::tokens:
        count = scanner.count();
        break;
      case EventKey::prompt_tokens:
        // Ollama's usage holds zeros until its last event.
        if (const auto read = scanner.count(); read > 0) prompt_tokens = read;
        break;
      case EventKey::cached_tokens:
        cached_tokens = std::max(cached_tokens, scanner.count().value_or(0));
        break;
      case EventKey::drafted_tokens:
        drafted_tokens = scanner.count().value_or(0);
        break;
      case EventKey::reasoning_tokens:
        reasoning_tokens_ = scanner.count().value_or(0);
        break;
      case EventKey::finish_reason:
        if (const auto reason = scanner.string()) read_finish_reason(*reason);
        break;
      case EventKey::done:
        gave_reason_ |= scanner.value_is("true");
        break;
      case EventKey::object:
        is_error |= scanner.value_is(R"("error")");
        break;
      case EventKey::error:
        is_error |=
            !scanner.value_is("null") && !scanner.value_is("false") && !scanner.value_is(R"("")");
        break;
      case EventKey::truncated:
        if (scanner.value_is("true"))
          fail(CompletionFault::Kind::truncated, "it truncated the context");
        break;
      case EventKey::other:
        break;
    }
  }
  if (is_error) {
    // The server's own message says more than a finish reason in the same event.
    fault = {CompletionFault::Kind::error, "its stream reported an error: " + error_message(json)};
  }
  if (scanner.cut)
    fail(CompletionFault::Kind::broken_off, "it broke off its stream inside an event");
  const bool has_text = text_bytes_ > bytes_before;
  if (has_text_key) ++(has_text ? chunks_ : empty_chunks_);
  count_units(count, has_text);
  if (has_text && !count && text_bytes_ - bytes_before == std::ssize(last_text)) {
    text_start_ = static_cast<std::size_t>(last_text.data() - json.data());
    envelope_.assign(json).erase(text_start_, last_text.size());
  }
}

void CompletionStream::read_finish_reason(std::string_view reason) {
  if (reason.empty()) return;
  gave_reason_ = true;
  if (std::ranges::count(kOrdinaryFinishReasons, lower(reason)) > 0) return;
  fail(CompletionFault::Kind::error,
       fmt::format("it ended with the reason '{:.40}'", one_line(reason)));
}

void CompletionStream::count_units(std::optional<std::int64_t> count, bool has_text) {
  if (count > 0 || (count && units_ == 0 && !has_text)) tokens = count;
  if (has_text && tokens == 0) tokens.reset();
  counts_as_it_goes_ |= count > 0 && units_ == 0;
  if (counts_as_it_goes_) {
    units_ = std::max(units_, count.value_or(0));
  } else if (has_text) {
    ++units_;
  }
}

std::int64_t CompletionStream::note_arrival(std::int64_t units_before, double t_s) {
  if (units_ == units_before) return 0;
  if (!last_s || t_s - *last_s >= kGapBetweenBurstsS) ++bursts_;
  if (!first_s) first_s = t_s;
  last_s = t_s;
  return units_ - units_before;
}

void CompletionStream::fail(CompletionFault::Kind kind, std::string cause) {
  if (!fault) fault = {kind, std::move(cause)};
}

/// A token has a byte of text at least, more within a word, or an event of its own. The margin is
/// for special tokens that a server leaves out.
std::int64_t CompletionStream::most_tokens_in_text() const {
  const std::int64_t shown =
      std::max(chunks_, text_bytes_ - joined_bytes_) + empty_chunks_ + reasoning_tokens_;
  return shown + (shown / 4) + kTokensToFinishCharacter;
}

void CompletionStream::check_length(const ExpectedCompletion& expected) {
  using enum CompletionFault::Kind;
  const int asked = expected.tokens;
  const bool is_short = tokens.value_or(0) < asked;
  if (is_short && units_ > 0 && !gave_reason_ && !said_done_)
    fail(broken_off, "it broke off its stream before the end");
  if (!tokens) return fail(uncounted, "it sent no usage counts, so its tokens cannot be counted");
  if (*tokens == 0) fail(too_few, "it ended with no token");
  if (is_short && !(expected.may_stop_early && gave_reason_))
    fail(too_few, fmt::format("it stopped after {} of {} tokens", *tokens, asked));
  const bool showed_more = chunks_ >= *tokens || ends_in_wide_character_;
  const double spare = showed_more ? most_overshoot(asked) : kMostOvershootShare * asked;
  if (static_cast<double>(*tokens - asked) > spare)
    fail(overcounted, fmt::format("it claims {} tokens where {} were asked for", *tokens, asked));
  if (*tokens > most_tokens_in_text()) {
    fail(overcounted,
         fmt::format("it claims {} tokens but sent only {} bytes of text", *tokens, text_bytes_));
  }
}

void CompletionStream::check_prompt(const ExpectedCompletion& expected) {
  if (!prompt_tokens) return;
  const std::int64_t read = *prompt_tokens;
  // Our prompt is about as long as asked in any vocabulary, and templates only add to it.
  if (const int asked = expected.prompt_tokens.value_or(0);
      static_cast<double>(read + 8) < 0.8 * asked) {
    fail(CompletionFault::Kind::truncated,
         fmt::format("it cut the prompt to {} of about {} tokens", read, asked));
  }
  if (expected.context && read + expected.tokens > *expected.context) {
    fail(CompletionFault::Kind::truncated,
         fmt::format("it has a context of {} tokens, which is too short for a prompt of {} and an "
                     "output of {}",
                     *expected.context, read, expected.tokens));
  }
}

}  // namespace ecocompute
