// The formats that a model's weights are kept in. A name is read here, once, and other code asks
// the result for a trait or compares it with one of the constants below.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ecocompute {

struct Precision {
  enum class Family {
    unknown,
    unquantized,
    bitsandbytes,
    torchao,
    gguf,
    int4,
    int8,
    fp8,
    fp4,
    mlx
  };

  Precision() = default;
  /// Takes any spelling, such as "q4-k-m", "bfloat16" or "AWQ". It never fails: a name that the
  /// catalogue lacks stays text, with whatever its spelling tells of its width.
  Precision(std::string_view text);
  Precision(const std::string& text) : Precision(std::string_view(text)) {}
  Precision(const char* text) : Precision(std::string_view(text)) {}

  /// The one spelling under which results are stored: in capitals, with underscores.
  std::string name;
  Family family = Family::unknown;
  /// The bits per weight, including the format's scales. Real files are larger, since some tensors
  /// stay at a higher precision.
  std::optional<double> bits;
  /// Whether the catalogue has this very name, and did not only infer from its spelling.
  bool listed = false;
  /// Whether `measure` can make it from a model's own weights, with llama.cpp or transformers.
  bool measurable = false;
  /// Its number in a GGUF file's header, if llama.cpp writes files under this very name.
  std::optional<int> gguf_file_type;

  bool empty() const { return name.empty(); }
  bool is_unquantized() const { return family == Family::unquantized; }
  /// Whether it is FP16 or BF16, which advice treats as the same baseline.
  bool is_16_bit() const { return is_unquantized() && bits == 16.0; }
  /// Whether advice takes the two for one format: they are the same, or both have 16 bits.
  bool counts_as(const Precision& other) const {
    return name == other.name || (is_16_bit() && other.is_16_bit());
  }
  bool is_gguf() const { return family == Family::gguf; }
  /// A publisher's own GGUF mixture, such as UD-Q4_K_XL or Q6_K_L, which only comes ready-made.
  bool is_gguf_variant() const { return is_gguf() && !listed; }
  /// One of GGUF's K-quants, such as Q4_K_M, or a variant of one.
  bool is_k_quant() const;
  /// FP8 under any of its names, in transformers or in a server.
  bool is_fp8() const;
  /// Whether it names one format that some engine runs. A bare width, such as INT4, does not.
  bool is_recognized() const;
  /// Whether it is a GGUF format of about three bits or fewer, at which a model's answers fall
  /// apart.
  bool ruins_quality() const;
  /// Whether llama.cpp refuses to make it without statistics from a calibration text.
  bool needs_importance_matrix() const;

  /// The width that the name promises: 4 for Q4_K_M, NF4, W4A16, "4-bit" and AWQ. It is absent for
  /// a label such as "v2".
  std::optional<int> named_bits() const;
  /// The fewest bits for each weight that a file of this name can have.
  std::optional<double> least_bits() const;
  /// The format that llama.cpp makes when it is asked for this: Q4_K_M for Q4_K, and MXFP4_MOE for
  /// MXFP4. It is absent for a variant, and for what GGUF cannot hold.
  std::optional<Precision> gguf_format() const;
  /// The format that a variant is built on, such as Q4_K for UD-Q4_K_XL. It is empty for others.
  Precision variant_base() const;

  bool operator==(const Precision& other) const { return name == other.name; }
  /// Stored text is in the one spelling already, so it is compared without being read again.
  bool operator==(const std::string& stored) const { return name == stored; }
  bool operator==(std::string_view stored) const { return name == stored; }
  bool operator==(const char*) const = delete;
};

/// Lets a formatting library print a precision as its name.
inline const std::string& format_as(const Precision& precision) { return precision.name; }

inline const Precision kFp16{"FP16"}, kBf16{"BF16"}, kFp32{"FP32"};
/// What a table says where it does not tell FP16 from BF16.
inline const Precision kAny16Bit{"16-BIT"};
inline const Precision kNf4{"NF4"}, kFp4{"FP4"}, kInt8{"INT8"}, kInt8Pure{"INT8_PURE"};
inline const Precision kFp8WeightOnly{"FP8_WO"}, kFp8Dynamic{"FP8_DYN"};
inline const Precision kQ8_0{"Q8_0"}, kQ4_0{"Q4_0"}, kMxfp4Moe{"MXFP4_MOE"};
inline const Precision kFp8{"FP8"}, kW8A8{"W8A8"}, kW4A8{"W4A8"};
inline const Precision kInt4{"INT4"}, kAwq{"AWQ_INT4"}, kGptq{"GPTQ_INT4"};
inline const Precision kNvfp4{"NVFP4"}, kNvfp4A16{"NVFP4A16"}, kMxfp4{"MXFP4"};
inline const Precision kMlx4Bit{"MLX_4BIT"};

/// The precisions that `measure` can make from a model's own weights.
std::vector<Precision> measurable_precisions();

/// Throws a usage error that suggests the likely name, unless `measure` can make `typed`.
void require_measurable(std::string_view typed);

}  // namespace ecocompute
