// Choosing, by name alone, which files of a folder or a hub repository make up a model.
#pragma once

#include <string>
#include <vector>

namespace ecocompute {

/// What the converter reads: weights, configuration and tokenizer. Empty without the first two.
std::vector<std::string> checkpoint_files(const std::vector<std::string>& files);

/// The GGUF models among `files`; of a model in several parts, the first.
std::vector<std::string> gguf_models(const std::vector<std::string>& files);

/// Whether a GGUF file's name says that it holds `precision`, as in "model-Q4_K_M.gguf".
bool names_precision(const std::string& file, const std::string& precision);

}  // namespace ecocompute
