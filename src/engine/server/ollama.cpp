#include "engine/server/ollama.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalog/precision.hpp"
#include "engine/claims.hpp"
#include "engine/foreign_json.hpp"
#include "engine/server/ollama_tags.hpp"
#include "engine/server/wait_notice.hpp"

namespace ecocompute {
namespace {

/// This overrides OLLAMA_KEEP_ALIVE, so that no request in a window has to load the model again.
constexpr const char* kKeepAlive = "5m";
constexpr int kRoomForTemplate = 256;
constexpr double kLongestUnloadS = 30;

}  // namespace

Json ollama_request(const Plan& plan, const std::string& model, std::string prompt, int tokens) {
  const int needed = plan.prompt_tokens + (plan.prompt_tokens / 8) + kRoomForTemplate +
                     std::ranges::max(plan.output_lengths());
  Json options{{"num_predict", tokens}, {"num_ctx", std::max(plan.context_length, needed)},
               {"temperature", 0},      {"repeat_penalty", 1},
               {"presence_penalty", 0}, {"frequency_penalty", 0},
               {"stop", Json::array()}};
  set_if_known(options, "num_thread", plan.threads);
  return {{"model", model}, {"prompt", std::move(prompt)}, {"stream", true},    {"truncate", false},
          {"shift", false}, {"keep_alive", kKeepAlive},    {"options", options}};
}

Json OllamaApi::models_at(const char* path) {
  const ServerReply reply = client_.get(path, timeout_s_);
  const Json models = find(parse_foreign_object(reply.body), "models");
  return reply.status == 200 && models.is_array() ? models : Json();
}

ServerReply OllamaApi::post(const char* path, const Json& body) {
  return client_.post(path, to_line(body), timeout_s_);
}

Json OllamaApi::entry_of(const Json& models, const std::string& tag) {
  for (const Json& entry : models) {
    if (same_ollama_tag(find_string(entry, "name").value_or(""), tag)) return entry;
  }
  return nullptr;
}

std::optional<GgufWeights> OllamaApi::weights_of(const std::string& tag) {
  const Json shown = parse_foreign_object(post("/api/show", {{"model", tag}}).body);
  GgufWeights weights{.declared = find_string(shown, "details/quantization_level").value_or("")};
  for (const Json& each : find(shown, "tensors")) {
    const Json& shape = find(each, "shape");
    if (!shape.is_array() || shape.empty()) return std::nullopt;
    double count = 1;
    for (const Json& extent : shape) count *= count_at<int>(extent, "").value_or(0);
    if (!(count < 1e13)) return std::nullopt;
    weights.tensors.push_back({find_string(each, "name").value_or(""),
                               find_string(each, "type").value_or(""),
                               count_at<int>(shape[0], "").value_or(0), std::llround(count)});
  }
  return weights.count() > 0 ? std::optional(std::move(weights)) : std::nullopt;
}

std::optional<std::string> OllamaApi::objection_to(const Json& entry,
                                                   const std::string& precision) {
  const std::string tag = find_string(entry, "name").value_or("");
  if (!find_string(entry, "remote_host").value_or("").empty()) {
    return tag + " is a cloud model, which runs on another machine";
  }
  const std::string level = find_string(entry, "details/quantization_level").value_or("");
  const auto weights = weights_of(tag);
  if (!weights && !Precision(level).gguf_format()) return std::nullopt;
  const auto held = contradiction(precision, weights.value_or(GgufWeights{.declared = level}));
  if (!held) return std::nullopt;
  return fmt::format("{} holds {}, not {}", tag, *held, precision);
}

std::optional<std::string> OllamaApi::load(Json request) {
  request.update({{"prompt", ""}, {"stream", false}, {"keep_alive", kKeepAlive}});
  const ServerReply reply = post(kOllamaGeneratePath, request);
  if (reply.status == 200) return std::nullopt;
  return find_string(parse_foreign_object(reply.body), "error").value_or(reply.body);
}

void OllamaApi::unload(const std::string& tag) {
  const double limit_s = std::min(kLongestUnloadS, timeout_s_);
  WaitNotice wait(env_, "Ollama to unload " + tag, limit_s);
  client_.post(kOllamaGeneratePath, to_line({{"model", tag}, {"keep_alive", 0}}), limit_s);
  for (; !entry_of(in_memory(), tag).is_null(); env_.pause(0.05)) {
    wait.remind();
    if (!wait.timed_out()) continue;
    env_.note(fmt::format(
        "Ollama did not unload {} within {:g} s; another program may be using it.", tag, limit_s));
    return;
  }
}

}  // namespace ecocompute
