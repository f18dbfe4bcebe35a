#include "engine/server/ollama_api.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/gguf_weights.hpp"
#include "catalog/model.hpp"
#include "catalog/precision.hpp"
#include "engine/foreign_json.hpp"
#include "engine/precision_check.hpp"
#include "engine/server/client.hpp"
#include "model/plan.hpp"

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

Json OllamaApi::find_entry(const Json& models, const std::string& tag) {
  for (const Json& entry : models) {
    if (same_ollama_tag(string_or_empty(entry, "name"), tag)) return entry;
  }
  return nullptr;
}

std::optional<GgufWeights> OllamaApi::fetch_weights(const std::string& tag) {
  const Json shown = parse_foreign_object(post("/api/show", {{"model", tag}}).body);
  GgufWeights weights{.declared = string_or_empty(shown, "details/quantization_level")};
  for (const Json& each : find(shown, "tensors")) {
    const Json& shape = find(each, "shape");
    if (!shape.is_array() || shape.empty()) return std::nullopt;
    double count = 1;
    for (const Json& extent : shape) count *= count_at<int>(extent, "").value_or(0);
    if (!(count < 1e13)) return std::nullopt;
    weights.tensors.push_back({string_or_empty(each, "name"), string_or_empty(each, "type"),
                               count_at<int>(shape[0], "").value_or(0), std::llround(count)});
  }
  return weights.count() > 0 ? std::optional(std::move(weights)) : std::nullopt;
}

std::optional<std::string> OllamaApi::why_not_measurable(const Json& entry,
                                                         const std::string& precision) {
  const std::string tag = string_or_empty(entry, "name");
  if (!string_or_empty(entry, "remote_host").empty()) {
    return tag + " is a cloud model, which runs on another machine";
  }
  const std::string level = string_or_empty(entry, "details/quantization_level");
  const auto weights = fetch_weights(tag);
  if (!weights && !Precision(level).gguf_format()) return std::nullopt;
  const auto held = precision_mismatch(precision, weights.value_or(GgufWeights{.declared = level}));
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
  for (; !find_entry(in_memory(), tag).is_null(); env_.pause(0.05)) {
    wait.remind();
    if (!wait.timed_out()) continue;
    env_.note(fmt::format(
        "Ollama did not unload {} within {:g} s; another program may be using it.", tag, limit_s));
    return;
  }
}

namespace {

using TagWords = std::vector<std::string>;

/// "qwen2.5:3b-instruct-q8_0" is the name qwen2.5, the words 3b and instruct, and Q8_0.
struct OllamaTag {
  std::string name;
  TagWords words;
  std::string precision;

  explicit OllamaTag(const std::string& text) {
    const std::size_t colon = text.find(':', text.rfind('/') + 1);
    name = text.substr(0, colon);
    if (colon == std::string::npos) return;
    for (const std::string& word :
         split(replace_all(lower(text.substr(colon + 1)), "ud-", "ud_"), '-')) {
      if (Precision(word).gguf_format() || Precision(word).is_gguf_variant()) {
        precision = word;
      } else if (word != "latest") {
        words.push_back(word);
      }
    }
  }
};

bool same_format(const std::string& one, const std::string& other) {
  return Precision(one).gguf_format().value_or(one) ==
         Precision(other).gguf_format().value_or(other);
}

struct InstalledTag {
  std::string text;
  OllamaTag tag;
  std::string level, size, digest;

  /// By the file's header where that can tell, since anyone may give a model any tag.
  bool holds(const std::string& precision) const {
    const bool by_header =
        Precision(level).gguf_format() && !Precision(precision).is_gguf_variant();
    return same_format(by_header ? level : tag.precision, precision);
  }
};

std::vector<InstalledTag> tags_named(const Json& installed, const std::string& name) {
  std::vector<InstalledTag> found;
  for (const Json& entry : installed) {
    const auto field = [&](const char* path) { return string_or_empty(entry, path); };
    const OllamaTag tag(field("name"));
    if (!equals_ignoring_case(tag.name, name) || names_cloud_model(field("name"))) continue;
    found.push_back({field("name"), tag, field("details/quantization_level"),
                     field("details/parameter_size"), field("digest")});
  }
  return found;
}

/// How far a tag's words are from those wanted: 0 if they are the same, and nothing if it is
/// another model. In Ollama's library a short tag means the chat fine-tune, so that is at 1.
std::optional<int> tag_distance(const TagWords& wanted, TagWords words) {
  if (wanted.empty() && !words.empty() && parse_number(words[0].substr(0, 1))) {
    words.erase(words.begin());  // the size, which is checked apart
  }
  for (const std::string& word : wanted) {
    if (std::erase(words, word) == 0) return std::nullopt;
  }
  const auto any_of = [&](const TagWords& some) {
    return std::ranges::find_first_of(words, some) != words.end();
  };
  if (any_of({"base", "text", "pt"})) return std::nullopt;
  return words.empty() ? 0 : words.size() == 1 && any_of({"instruct", "it", "chat"}) ? 1 : 2;
}

/// Returns the installed tags that may be `model`, nearest first. A name alone means the size of
/// its "latest" tag.
std::multimap<int, InstalledTag> matching_tags(const Json& installed, const std::string& model) {
  const OllamaTag wanted(model);
  const std::vector<InstalledTag> tags = tags_named(installed, wanted.name);
  const auto itself = std::ranges::find_if(
      tags, [&](const InstalledTag& each) { return same_ollama_tag(each.text, model); });
  const auto billions = [](const std::string& size) {
    return std::strtod(size.c_str(), nullptr) * (size.ends_with('B') ? 1 : 1e-3);
  };
  std::multimap<int, InstalledTag> relatives;
  for (const InstalledTag& each : tags) {
    const auto distance = tag_distance(wanted.words, each.tag.words);
    if (!distance) continue;
    if (wanted.words.empty() && !each.tag.words.empty()) {
      const double size = billions((itself != tags.end() ? *itself : tags.front()).size);
      const bool alike = std::abs(billions(each.size) - size) <= 0.15 * size;
      if (!alike && itself != tags.end()) continue;
      if (!alike) {
        throw usage_error(
            fmt::format("Ollama has {} in several sizes: {}", wanted.name,
                        fmt::join(list_installed_tags(installed, model), ", ")),
            fmt::format("Name one, as in --model {}:{}.", wanted.name, each.tag.words.front()));
      }
    }
    relatives.emplace(*distance, each);
  }
  // Another tune, such as "python" or "thinking", serves only if no arm could get a different one.
  const auto differs = [&](const auto& each) {
    return each.second.tag.words != relatives.begin()->second.tag.words;
  };
  if (std::ranges::any_of(relatives, differs)) relatives.erase(2);
  return relatives;
}

}  // namespace

std::string ollama_url(const Env& env) {
  std::string host(
      trim(replace_all(replace_all(env.variable("OLLAMA_HOST").value_or(""), "\"", ""), "'", "")));
  if (contains(host, "://")) return host;
  const std::size_t slash = std::min(host.find('/'), host.size());
  const std::string path = host.substr(slash);
  host.resize(slash);
  if (std::ranges::count(host, ':') > 1 && !host.starts_with('[')) host = "[" + host + "]";
  if (host.empty() || host.starts_with(':')) host.insert(0, "127.0.0.1");
  if (!contains(host, ":") || host.ends_with(']')) host += ":11434";
  return "http://" + host + path;
}

bool looks_like_ollama_tag(const std::string& model) {
  std::error_code absent;
  const OllamaTag tag(model);
  return contains(model, ":") && !contains(model, "/") && !is_synthetic(model) &&
         (tag.precision.empty() || !tag.words.empty()) && !fs::exists(model, absent);
}

bool names_cloud_model(const std::string& tag) {
  const TagWords words = OllamaTag(tag).words;
  return !words.empty() && words.back() == "cloud";
}

bool same_ollama_tag(const std::string& one, const std::string& other) {
  return equals_ignoring_case(one, other) || equals_ignoring_case(one, other + ":latest") ||
         equals_ignoring_case(one + ":latest", other);
}

std::optional<std::string> find_ollama_tag(const Json& installed, const std::string& model,
                                           const std::string& precision) {
  std::multimap<int, InstalledTag> candidates;
  for (const auto& [distance, each] : matching_tags(installed, model)) {
    if (!each.holds(precision)) continue;
    if (same_ollama_tag(each.text, model)) return each.text;
    candidates.emplace((2 * distance) + (same_format(each.tag.precision, precision) ? 0 : 1), each);
  }
  if (candidates.empty()) return std::nullopt;
  const auto& [rank, best] = *candidates.begin();
  for (const auto& [other_rank, other] : candidates) {
    if (other_rank != rank || other.digest == best.digest) continue;
    throw usage_error(
        fmt::format("both {} and {} may be {} at {}", best.text, other.text, model, precision),
        fmt::format("Name one with --arm {}=TAG.", precision));
  }
  return best.text;
}

std::string tag_to_pull(const Json& installed, const std::string& model,
                        const std::string& precision) {
  OllamaTag tag(model);
  if (contains(lower(tag.name), "hf.co/") || contains(lower(tag.name), "huggingface.co/")) {
    return tag.name + ":" + replace_all(precision, "FP", "F");
  }
  const auto relatives = matching_tags(installed, model);
  const auto example = std::ranges::find_if(
      relatives, [](const auto& each) { return !each.second.tag.precision.empty(); });
  const auto of_family = [&](const TagWords& families) {
    return std::ranges::any_of(
        families, [&](const std::string& family) { return lower(tag.name).starts_with(family); });
  };
  if (example != relatives.end()) {
    tag.words = example->second.tag.words;
  } else if (tag.words.size() == 1 && tag.precision.empty()) {
    if (of_family({"gemma3", "gemma4"})) {
      tag.words.emplace_back("it");
    } else if (of_family({"qwen2", "llama3", "gemma", "mistral", "mixtral", "smollm2"})) {
      tag.words.emplace_back("instruct");
    }
  }
  // The library writes fp16, q8_0 and q4_K_M.
  const std::size_t rest = std::min(precision.find('_'), precision.size());
  tag.words.push_back(lower(precision.substr(0, rest)) + precision.substr(rest));
  return fmt::format("{}:{}", tag.name, fmt::join(tag.words, "-"));
}

std::vector<std::string> list_installed_tags(const Json& installed, const std::string& model) {
  std::vector<std::string> lines;
  for (const InstalledTag& each : tags_named(installed, OllamaTag(model).name)) {
    lines.push_back(fmt::format("{} ({})", each.text, each.level));
  }
  return lines;
}

}  // namespace ecocompute
