// Which precision a GGUF file's tensors really have. A header or a name may say anything. This
// uses the standard library alone, since the llama.cpp worker compiles it too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/precision.hpp"

namespace ecocompute {

struct GgufTensor {
  std::string name;
  /// As ggml names it, in any letter case: "q4_K", "F16".
  std::string type;
  std::int64_t row_length = 0;
  std::int64_t weights = 0;
};

/// Nothing for a number that ggml did not have when this was written.
std::optional<std::string_view> tensor_type_name(std::uint32_t number);

struct GgufWeights {
  /// Of all parts of a split file.
  std::vector<GgufTensor> tensors;
  /// What the header says; may be empty.
  std::string declared;

  void declare(std::uint32_t file_type);
  std::int64_t count() const;
  /// The declared format if the tensors bear it out, else theirs, else "unknown".
  std::string precision() const;
  /// Whether `name` is that precision, or a variant that the tensors bear out.
  bool may_be_called(const Precision& name) const;
  /// "q4_0 79%, q8_0 21%".
  std::string mixture() const;
  /// Whether most weights missed the format, because their rows do not divide into its blocks.
  bool fell_back() const;
};

}  // namespace ecocompute
