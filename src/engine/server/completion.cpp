#include "engine/server/completion.hpp"

#include <fmt/format.h>

#include <random>

#include "core/text.hpp"
#include "engine/engine.hpp"
#include "engine/foreign_json.hpp"

namespace ecocompute {
namespace {

/// We have no tokenizer here. The reply's usage gives the real length, and that is recorded.
std::string prompt_of_about(int tokens, std::uint32_t serial) {
  constexpr double words_per_token = 0.88;
  constexpr int tokens_of_serial = 5;
  const std::vector<std::string> words = split(kPrompt, ' ');
  // Least significant digit first, so that neighbouring requests differ from the first token on.
  std::string prompt = fmt::format("{:04}", serial % 10000);
  std::reverse(prompt.begin(), prompt.end());
  prompt += '.';
  const auto count =
      static_cast<std::size_t>(std::max(0, tokens - tokens_of_serial) * words_per_token);
  for (std::size_t i = 0; i < count; ++i) prompt += ' ' + words[i % words.size()];
  return prompt;
}

void read_event(std::string_view text, Completion& completion) {
  const Json event = parse_foreign_object(text);
  if (const auto tokens = count_at<std::int64_t>(event, "usage/completion_tokens")) {
    completion.tokens = tokens;
    completion.prompt_tokens = count_at<int>(event, "usage/prompt_tokens");
  }
  for (const char* path : {"usage/prompt_tokens_details/cached_tokens", "timings/cache_n"}) {
    completion.reused_cache |= find_number(event, path) > 0.0;
  }
  for (const char* path : {"truncated", "__verbose/truncated"}) {
    completion.truncated |= find(event, path) == true;
  }
  if (const Json& error = find(event, "error"); !error.is_null()) {
    completion.error = find_string(error, "message").value_or(to_line(error));
  }
}

}  // namespace

Json completion_request(const std::string& model, int prompt_tokens, int tokens,
                        std::uint32_t serial) {
  static std::mt19937_64 salts{std::random_device()()};
  return {{"model", model},        {"prompt", prompt_of_about(prompt_tokens, serial)},
          {"max_tokens", tokens},  {"min_tokens", tokens},
          {"ignore_eos", true},    {"temperature", 0},
          {"cache_prompt", false}, {"cache_salt", fmt::format("{:016x}", salts())},
          {"stream", true},        {"stream_options", {{"include_usage", true}}}};
}

Completion parse_completion(const std::string& body) {
  Completion completion;
  if (trim(body).starts_with('{')) {
    read_event(body, completion);
    return completion;
  }
  // This runs inside the window, so the events that hold only text are not parsed.
  for (const std::string& line : split(body, '\n')) {
    const bool telling = contains(line, "_tokens\"") || contains(line, "\"error\"") ||
                         contains(line, "\"truncated\"") || contains(line, "\"cache_n\"");
    if (telling && line.starts_with("data:"))
      read_event(std::string_view(line).substr(5), completion);
  }
  return completion;
}

}  // namespace ecocompute
