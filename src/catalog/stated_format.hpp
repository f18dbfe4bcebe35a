// What a model's name, or its own files, say of how its weights are stored.
#pragma once

#include <string>

#include "catalog/model.hpp"
#include "catalog/precision.hpp"

namespace ecocompute {

/// Whether it is a tag of Ollama's own library, such as "qwen3:14b".
bool is_ollama_tag(const std::string& name);

/// Whether it names a GGUF file, or a repository or a folder of them.
bool is_gguf_name(const std::string& name);

/// Whether it names a model that was converted for MLX, such as "mlx-community/Qwen3-8B-4bit".
bool is_mlx_name(const std::string& name);

/// "AWQ" for "Qwen/Qwen3-32B-AWQ". A checkpoint whose name gives none may still have been quantized
/// as it was loaded.
std::string checkpoint_format_in_name(const std::string& name);

/// What the name of a checkpoint, a tag or a GGUF file says of a quantized format, in words that
/// format_meanings may know: "Q4_K_M", but also "4bit" or "exl2". It is empty if it says nothing.
std::string format_words_in_name(const std::string& name);

/// The same for a model. What its own files say comes before its name.
std::string stated_format_words(const Model& model);

/// The quantized format that those words spell; empty if they leave it open.
Precision stated_format(const Model& model);

}  // namespace ecocompute
