// Choosing, by name alone, which files of a folder or a hub repository make up a model.
#pragma once

#include <string>
#include <vector>

namespace ecocompute {

/// Returns the files of a transformers checkpoint: weights, configuration and tokenizer. It is
/// empty if the weights or the configuration are missing.
std::vector<std::string> checkpoint_files(const std::vector<std::string>& files);

/// The GGUF models among `files`; of a model in several parts, the first.
std::vector<std::string> gguf_models(const std::vector<std::string>& files);

/// Whether a GGUF file's name says that it holds `precision`, as in "model-Q4_K_M.gguf".
bool names_precision(const std::string& file, const std::string& precision);

}  // namespace ecocompute
