// Ollama's names: where it listens, and which installed tag is a model at a precision.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "io/env.hpp"

namespace ecocompute {

/// Returns Ollama's URL from OLLAMA_HOST, which is read as Ollama reads it.
std::string ollama_url(const Env& env);

/// Whether `model` is a tag such as "qwen2.5:3b", and not a hub id, a path or synthetic:SHAPE.
bool looks_like_ollama_tag(const std::string& model);

/// Whether the tag runs in Ollama's cloud, as "gpt-oss:120b-cloud" and "glm-4.6:cloud" do.
bool names_cloud_model(const std::string& tag);

/// Whether two spellings are one tag: letter case and ":latest" aside.
bool same_ollama_tag(const std::string& one, const std::string& other);

/// The name in `installed`, the entries of /api/tags, that is `model` at `precision`. Throws a
/// usage error if several are.
std::optional<std::string> find_ollama_tag(const Json& installed, const std::string& model,
                                           const std::string& precision);

/// What `ollama pull` most likely calls `model` at `precision`.
std::string tag_to_pull(const Json& installed, const std::string& model,
                        const std::string& precision);

/// "qwen2.5:3b (Q4_K_M)" for each installed tag of the model's name.
std::vector<std::string> installed_tags_of(const Json& installed, const std::string& model);

}  // namespace ecocompute
