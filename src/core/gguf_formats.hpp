// GGUF's formats, and which of them a file's tensors really are. A header or a name may say
// anything. This uses the standard library alone, since the llama.cpp worker compiles it too.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

struct GgufFormat {
  std::string_view name;
  /// llama_ftype, by number: the numbers are part of the file format.
  int file_type;
};

/// Those that llama.cpp makes.
std::span<const GgufFormat> gguf_formats();

/// In any letter case or under an alias, such as F16 or Q4_K. Null for any other name.
const GgufFormat* find_gguf_format(std::string_view name);

/// A publisher's own mixture, such as UD-Q4_K_XL or Q6_K_L, which only comes ready-made.
bool is_gguf_variant(std::string_view name);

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
  bool may_be_called(std::string_view name) const;
  /// "q4_0 79%, q8_0 21%".
  std::string mixture() const;
  /// Whether most weights missed the format, because their rows do not divide into its blocks.
  bool fell_back() const;
};

}  // namespace ecocompute
