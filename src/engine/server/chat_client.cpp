#include "engine/server/chat_client.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "engine/chat_forms.hpp"
#include "engine/foreign_json.hpp"
#include "engine/prompt_text.hpp"
#include "engine/server/ollama_api.hpp"

namespace ecocompute {
namespace {

constexpr const char* kOllamaChatPath = "/api/chat";
/// How the ChatML begins that llama-server falls back on for a model with no template.
constexpr const char* kFallbackTemplate = "{%- for message in messages -%}\n  {{- '<|im_start|>'";

/// What the events of a reply say, beside the counts that CompletionStream takes from them.
struct StreamedText {
  explicit StreamedText(std::string_view body) {
    while (!body.empty()) {
      std::string_view line = take_until(body, '\n');
      if (line.starts_with("data:")) line.remove_prefix(5);
      const Json event = parse_foreign_object(line);
      const Json& choices = find(event, "choices");
      add(choices.is_array() && !choices.empty() ? choices[0] : event);
    }
  }

  void add(const Json& choice) {
    const Json& message = find(choice, choice.contains("delta") ? "delta" : "message");
    answer.text += find_string(message, "content").value_or(string_or_empty(choice, "text"));
    // Some releases of vLLM send the same thinking under two of these keys.
    for (const char* key : {"reasoning_content", "reasoning", "thinking"}) {
      const std::string thinking = string_or_empty(message, key);
      answer.thinking += thinking;
      if (!thinking.empty()) break;
    }
    for (const char* key : {"finish_reason", "done_reason"}) {
      if (const std::string reason = string_or_empty(choice, key); !reason.empty())
        reached_limit = is_one_of(lower(reason), {"length", "max_tokens", "max_length"});
    }
  }

  AnswerText answer;
  /// Absent if the server gave no reason for the end.
  std::optional<bool> reached_limit;
};

Chat fresh_chat() { return {{"user", fresh_opening()}}; }

bool is_refusal(const ServerReply& response) {
  return may_be_dialect_fault(static_cast<unsigned>(response.status));
}

}  // namespace

ChatClient::ChatClient(ServerClient& client, const ServerRun& run, ReadyServer server)
    : client_(client), run_(run), server_(std::move(server)), templated_(run.has_chat_template) {
  if (engine_named(run.plan.engine) == kOllama) {
    dialect_.path = kOllamaChatPath;
  } else {
    dialect_ = {templated_ ? kChatPath : kCompletionsPath, server_.engine.api->takes};
    // These serve a fixed length, or the timing of single tokens.
    using enum RequestExtra;
    for (const RequestExtra extra : {ignore_eos, skip_special_tokens, continuous_usage_stats})
      std::erase(dialect_.extras, extra);
  }
  if (templated_) find_out_about_template();
}

void ChatClient::find_out_about_template() {
  const double timeout_s = run_.plan.timeout;
  if (server_.engine == kOllama) {
    const Json shown = parse_foreign_object(
        client_.post("/api/show", to_line({{"model", server_.model}}), timeout_s).body);
    // Newer models have a renderer in Ollama's own code, which only their Modelfile names.
    templated_ = trim(string_or_empty(shown, "template")) != "{{ .Prompt }}" ||
                 contains(string_or_empty(shown, "modelfile"), "\nRENDERER ");
  } else if (server_.engine == kLlamaCpp) {
    const Json properties = parse_foreign_object(client_.get("/props", timeout_s).body);
    if (!string_or_empty(properties, "chat_template").starts_with(kFallbackTemplate)) return;
    warnings_.push_back(
        fmt::format("The server of {} uses plain ChatML, as llama-server does for a model that has "
                    "no chat template. A base model may not stop until it reaches --tokens, so use "
                    "an instruction-tuned one.",
                    run_.arm.label));
  }
}

Json ChatClient::chat_request(const RequestDialect& dialect, const Chat& chat, int tokens) const {
  const bool is_ollamas = dialect.path == kOllamaChatPath;
  Json body = is_ollamas
                  ? ollama_request(run_.plan, server_.model, "", tokens)
                  : completion_request(dialect, server_.model, chat_as_plain_text(chat), tokens);
  if (dialect.path != kCompletionsPath) body["messages"] = chat_as_messages(chat);
  if (is_ollamas) {
    body.erase("prompt");
    // The model's own stop words are what ends its turn.
    body["options"].erase("stop");
  }
  if (run_.adapt_request) run_.adapt_request(body);
  return body;
}

ServerReply ChatClient::send(const RequestDialect& dialect, const Chat& chat, int tokens) {
  return client_.post(dialect.path, to_line(chat_request(dialect, chat, tokens)),
                      run_.plan.timeout);
}

/// Returns whether the server needs fewer fields, or plain text as vLLM does for a base model.
bool ChatClient::adapt_to_server() {
  if (dialect_.path == kOllamaChatPath) return false;
  const auto accepts = [&](const RequestDialect& dialect) {
    return !is_refusal(send(dialect, fresh_chat(), 1));
  };
  auto taken = negotiate_dialect(dialect_, accepts);
  if (!taken) taken = negotiate_dialect({kCompletionsPath, dialect_.extras}, accepts);
  if (!taken || *taken == dialect_) return false;
  if (const auto refused = refused_fields(dialect_, *taken); !refused.empty())
    warnings_.push_back(refused_fields_warning(run_.arm.label, refused));
  if (taken->path != kChatPath) templated_ = false;
  dialect_ = *taken;
  return true;
}

ExpectedCompletion ChatClient::expected_completion(const Chat& chat, int tokens) const {
  ExpectedCompletion expected{.tokens = tokens, .may_stop_early = true};
  if (!server_.engine.api->cuts_prompts) return expected;
  expected.context = server_.context;
  // Such a server may cut a long chat to far less than its context, or drop its first messages.
  if (std::cmp_greater(chat_bytes(chat), server_.context.value_or(0)))
    expected.prompt_tokens = static_cast<int>(fewest_tokens(chat));
  return expected;
}

Reply ChatClient::checked_reply(const ServerReply& response,
                                const ExpectedCompletion& expected) const {
  using enum CompletionFault::Kind;
  const int tokens = expected.tokens;
  const auto status = static_cast<unsigned>(response.status);
  CompletionStream stream;
  if (status != 0) stream.add(status, response.body, 0);
  stream.finish(status, status == 0 ? response.body : "", 0, expected);
  Reply reply{.templated = templated_, .warnings = warnings_};
  // An answer may be as short as it likes, and a gateway may count thinking that it does not show.
  const auto& fault = stream.fault;
  const bool is_hidden = fault && fault->kind == overcounted && stream.tokens <= tokens;
  if (fault && fault->kind != too_few && !is_hidden) {
    throw measurement_failed("the server failed the request: " +
                             one_line(without_secrets(fault->cause).substr(0, 600)));
  }
  if (is_hidden) {
    reply.warnings.push_back(
        fmt::format("The server of {} counts more tokens than its replies show, as hidden thinking "
                    "can cause. The lengths and the figures per token use the server's count.",
                    run_.arm.label));
  }
  StreamedText text(response.body);
  reply.answer = std::move(text.answer);
  reply.tokens = static_cast<int>(stream.tokens.value());
  reply.cut = text.reached_limit.value_or(reply.tokens >= tokens);
  if (reply.cut && reply.tokens + most_overshoot(tokens) < tokens) {
    throw measurement_failed(fmt::format(
        "the server cut the answer after {} of {} tokens, at the end of its context or at a limit "
        "of its own",
        reply.tokens, tokens));
  }
  if (stream.prompt_tokens) reply.prompt_tokens = static_cast<int>(*stream.prompt_tokens);
  reply.drafted_tokens = stream.drafted_tokens;
  reply.cached_tokens = stream.cached_tokens;
  return reply;
}

Reply ChatClient::answer(const Chat& chat, int tokens) {
  ServerReply response = send(dialect_, chat, tokens);
  if (!std::exchange(has_answered_, true) && is_refusal(response) && adapt_to_server())
    response = send(dialect_, chat, tokens);
  Reply reply = checked_reply(response, expected_completion(chat, tokens));
  reported_cache_ |= reply.cached_tokens > 0;
  return reply;
}

void ChatClient::level_prompt_cache(std::span<const Prompt> prompts) {
  // Ollama starts each run with an empty cache, and keeps the latest prompt: the warm-up's.
  if (server_.engine == kOllama) {
    answer(fresh_chat(), 1);
    return;
  }
  // A server that is started for each run cannot remember an earlier one.
  if (run_.arm.start_command) return;
  // If the same prompt comes from the cache at the second time, the server ignores our wishes.
  answer(prompts.front().chat, 1);
  answer(prompts.front().chat, 1);
  const bool is_told =
      dialect_.sends(RequestExtra::cache_salt) || dialect_.sends(RequestExtra::cache_prompt);
  const bool caches = !is_told || reported_cache_;
  // What is behind a gateway may cache without a word.
  if (!caches && server_.engine != kUnknownGateway) return;
  // With a cache, only the first run would pay for reading the prompts. This way, none does.
  for (const Prompt& prompt : prompts.subspan(1)) answer(prompt.chat, 1);
  if (!caches) return;
  warnings_.push_back(
      fmt::format("The server of {} cannot be told not to use its prompt cache. To make all "
                  "repeats alike, it is sent the prompts once before each run, so the figures may "
                  "leave out the energy of reading them. Turn its prefix caching off, or start it "
                  "afresh for each run with --arm-start.",
                  run_.arm.label));
}

}  // namespace ecocompute
