// GGUF files: the precision that one holds, and making one of another precision.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace llama_worker {

std::vector<std::string> precision_names();

/// Our name for a precision typed in any case or under an alias. Refuses an unknown one.
std::string canonical_precision(std::string name);

struct WeightsFile {
  /// "unknown" for a type that has no name here.
  std::string precision;
  bool synthetic = false;
  /// Weights in each of ggml's tensor types. A format is a mixture of these.
  std::map<std::string, std::int64_t> weights_by_type;

  bool quantized() const;
  /// "q4_0 79%, q8_0 21%".
  std::string mixture() const;
  /// Whether most weights missed the format, because their rows do not divide into its blocks.
  bool fell_back() const;
};

/// Reads the header alone. Refuses what is not a whole GGUF file.
WeightsFile inspect_weights(const std::string& path);

/// Writes `source`, which must not be quantized, to `out` at `precision`.
void quantize(const std::string& source, const std::string& precision, const std::string& out);

}  // namespace llama_worker
