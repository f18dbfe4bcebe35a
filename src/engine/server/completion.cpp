#include "engine/server/completion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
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
  static const std::vector<std::string> words = split(kPrompt, ' ');
  // Least significant digit first, so that neighbouring requests differ from the first token on.
  std::string prompt = fmt::format("{:04}", serial % 10000);
  std::reverse(prompt.begin(), prompt.end());
  prompt += '.';
  const auto count =
      static_cast<std::size_t>(std::max(0, tokens - tokens_of_serial) * words_per_token);
  for (std::size_t i = 0; i < count; ++i) prompt += ' ' + words[i % words.size()];
  return prompt;
}

/// Ollama's own events have no choices.
const Json* first_choice(const Json& event) {
  const Json& choices = find(event, "choices");
  return choices.is_array() && !choices.empty() ? &choices[0] : &event;
}

void read_event(const Json& event, Completion& completion) {
  for (const auto& [output, prompt] : {std::pair{"usage/completion_tokens", "usage/prompt_tokens"},
                                       {"eval_count", "prompt_eval_count"}}) {
    const auto tokens = count_at<std::int64_t>(event, output);
    const auto prompt_tokens = count_at<int>(event, prompt);
    // Ollama's chunks hold a usage of zeros.
    if (!tokens || (tokens == 0 && prompt_tokens == 0)) continue;
    completion.tokens = tokens;
    completion.prompt_tokens = prompt_tokens;
  }
  completion.finished |=
      find(event, "done") == true || find(*first_choice(event), "finish_reason").is_string();
  for (const char* path : {"usage/prompt_tokens_details/cached_tokens", "timings/cache_n"}) {
    completion.reused_cache |= find_number(event, path) > 0.0;
  }
  for (const char* path : {"truncated", "__verbose/truncated"}) {
    completion.truncated |= find(event, path) == true;
  }
  if (const Json& error = find(event, "error"); !error.is_null()) {
    completion.error =
        find_string(error, error.is_string() ? "" : "message").value_or(to_line(error));
  }
}

/// Whether an event of any route carries generated text or reasoning.
bool carries_text(const Json& event) {
  constexpr std::array paths{
      "text",     "delta/content", "delta/reasoning", "delta/reasoning_content",
      "response", "thinking"};
  return std::ranges::any_of(paths, [&](const char* path) {
    return !find_string(*first_choice(event), path).value_or("").empty();
  });
}

}  // namespace

Json completion_request(const std::string& model, int prompt_tokens, int tokens,
                        std::uint32_t serial) {
  static std::mt19937_64 salts{std::random_device()()};
  // vLLM takes any penalty that is left out from each checkpoint's generation_config.json.
  return {{"model", model},
          {"prompt", prompt_of_about(prompt_tokens, serial)},
          {"max_tokens", tokens},
          {"min_tokens", tokens},
          {"ignore_eos", true},
          {"temperature", 0},
          {"repetition_penalty", 1.0},
          {"presence_penalty", 0},
          {"frequency_penalty", 0},
          {"cache_prompt", false},
          {"cache_salt", fmt::format("{:016x}", salts())},
          {"stream", true},
          {"stream_options", {{"include_usage", true}}}};
}

Json chat_request(Json completion) {
  const Json message{{"role", "user"}, {"content", completion.at("prompt")}};
  completion.erase("prompt");
  completion["messages"] = Json::array({message});
  return completion;
}

Completion parse_completion(const std::string& body) {
  Completion completion;
  if (const Json whole = parse_foreign_object(body); !whole.is_null()) {
    read_event(whole, completion);
    return completion;
  }
  constexpr std::array telling{"_tokens\"", "\"error\"", "\"truncated\"", "\"cache_n\""};
  for (std::size_t start = 0, end = 0; start < body.size(); start = end + 1) {
    end = std::min(body.find('\n', start), body.size());
    std::string_view line = std::string_view(body).substr(start, end - start);
    if (line.starts_with("data:")) line.remove_prefix(5);
    completion.finished |= trim(line) == "[DONE]";
    // This runs inside the window, so the events in between that hold only text are not parsed.
    const bool near_an_end = !completion.first_piece_end || body.size() - end < 1000;
    if (!near_an_end &&
        std::ranges::none_of(telling, [&](const char* key) { return contains(line, key); })) {
      continue;
    }
    const Json event = parse_foreign_object(line);
    read_event(event, completion);
    if (!completion.first_piece_end && carries_text(event)) completion.first_piece_end = end;
  }
  return completion;
}

}  // namespace ecocompute
