#include "record/names.hpp"

#include <algorithm>
#include <array>

#include "core/precision.hpp"
#include "core/text.hpp"

namespace ecocompute {

bool is_16_bit(std::string_view precision) {
  constexpr auto names = std::to_array<std::string_view>({kFp16, "F16", "BF16", "16-BIT"});
  return std::ranges::any_of(names,
                             [&](auto name) { return equals_ignoring_case(precision, name); });
}

std::string canonical_engine(std::string_view name) {
  std::string engine = lower(trim(name));
  for (const char* library : {"transformers", "bitsandbytes", "torchao", "huggingface"}) {
    if (engine.starts_with(library)) return "transformers";
  }
  for (const char* spelling : {"llama.cpp", "llamacpp", "llama_cpp", "llama-cpp"}) {
    if (engine.starts_with(spelling)) return "llama.cpp";
  }
  return engine == "hf" || engine == "bnb" ? "transformers" : engine;
}

std::string canonical_precision(std::string_view name, std::string_view engine) {
  std::string precision = upper(trim(name));
  if (precision == "16-BIT") return precision;
  std::ranges::replace_if(precision, [](char c) { return c == '-' || c == ' '; }, '_');
  if (precision == "F16" || precision == "FLOAT16") return kFp16;
  if (precision == "BFLOAT16") return "BF16";
  if (precision == "F32" || precision == "FLOAT32") return "FP32";
  for (const char* method : {"AWQ", "GPTQ"}) {
    if (!contains(precision, method)) continue;
    const std::string width = replace_all(replace_all(precision, method, ""), "_", "");
    if (width.empty() || width == "INT4" || width == "4BIT") return std::string(method) + "_INT4";
  }
  if (precision == "INT8_DEFAULT") return "INT8";
  return precision == "FP8" && engine == "transformers" ? "FP8_WO" : precision;
}

std::optional<std::string> engine_of_precision(std::string_view name) {
  const std::string precision = canonical_precision(name, "transformers");
  if (precision == "FP4") return "transformers";
  const auto known = find_precision(precision);
  if (!known || known->family == PrecisionFamily::unquantized) return std::nullopt;
  return known->family == PrecisionFamily::gguf ? "llama.cpp" : "transformers";
}

}  // namespace ecocompute
