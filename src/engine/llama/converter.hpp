// From a transformers checkpoint to GGUF, through llama.cpp's own convert_hf_to_gguf.py.
#pragma once

#include <string>

#include "engine/llama/model_source.hpp"

namespace ecocompute {

/// The cached GGUF file to make `precision` from: BF16 and FP32 are converted to directly, so that
/// they lose nothing to F16 on the way, and everything else starts from F16.
fs::path convert_checkpoint(const ModelSource& checkpoint, const std::string& precision,
                            const Env& env);

}  // namespace ecocompute
