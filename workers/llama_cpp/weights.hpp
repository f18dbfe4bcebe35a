// GGUF files: the precision that one holds, and making one of another precision.
#pragma once

#include <string>
#include <vector>

#include "catalog/gguf_weights.hpp"

namespace llama_worker {

std::vector<std::string> precision_names();

/// Our name for a precision typed in any case or under an alias. Refuses an unknown one.
std::string canonical_precision(const std::string& name);

struct WeightsFile {
  ecocompute::GgufWeights weights;
  /// By the tensors; "unknown" for a mixture that has no name here.
  std::string precision;
  bool synthetic = false;

  bool quantized() const;
};

/// Reads the headers alone, of every part. Refuses what is not a whole GGUF file.
WeightsFile inspect_weights(const std::string& path);

/// Writes `source`, which must not be quantized, to `out` at `precision`.
void quantize(const std::string& source, const std::string& precision, const std::string& out);

}  // namespace llama_worker
