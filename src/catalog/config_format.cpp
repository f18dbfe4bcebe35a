#include "catalog/config_format.hpp"

#include <fmt/format.h>

#include "base/excerpt.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

std::string bits_in(const Json& keys, const char* key) {
  const Json& bits = find(keys, key);
  return bits.is_number_integer() ? bits.dump() : "";
}

/// These defaults are those of transformers' BitsAndBytesConfig.
std::string bitsandbytes_format(const Json& keys) {
  if (find(keys, "load_in_8bit") == true) return "INT8";
  if (lower(string_or_empty(keys, "bnb_4bit_quant_type")) != "nf4") return "FP4";
  return find(keys, "bnb_4bit_use_double_quant") == true ? "NF4_DQ" : "NF4";
}

/// Where groups of layers differ, the narrowest names the checkpoint.
std::string compressed_tensors_format(const Json& keys) {
  std::string narrowest;
  for (const Json& group : find(keys, "config_groups")) {
    const std::string bits = bits_in(group, "weights/num_bits");
    const std::string input_bits = bits_in(group, "input_activations/num_bits");
    if (bits.empty() || (!narrowest.empty() && bits != "4")) continue;
    if (find(group, "weights/type") != "float") {
      narrowest = fmt::format("W{}A{}", bits, input_bits.empty() ? "16" : input_bits);
    } else if (bits != "4") {
      narrowest = "FP8";
    } else {
      narrowest = find(group, "weights/group_size") == 32 ? "MXFP4" : "NVFP4";
    }
  }
  return narrowest;
}

}  // namespace

bool tells_format(std::string_view key) {
  return key.starts_with("bnb_4bit_") || key.starts_with("load_in_") ||
         (key.starts_with("group_") && key.size() <= std::string_view("group_size").size()) ||
         is_one_of(key, {"quant_method", "quant_algo", "bits", "mode", "config_groups", "weights",
                         "input_activations", "num_bits", "type"});
}

std::string format_in_config(const Json& config) {
  const Json* keys = &find(config, "quantization_config");
  if (!keys->is_object()) keys = &find(config, "text_config/quantization_config");
  if (!keys->is_object()) keys = &find(config, "quantization");
  if (!keys->is_object()) return {};
  const std::string method = lower(string_or_empty(*keys, "quant_method"));
  const std::string bits = bits_in(*keys, "bits");
  if (method == "compressed-tensors") return compressed_tensors_format(*keys);
  if (method == "bitsandbytes" || find(*keys, "load_in_4bit") == true ||
      find(*keys, "load_in_8bit") == true)
    return bitsandbytes_format(*keys);
  if (const auto algorithm = find_string(*keys, "quant_algo")) return excerpt(*algorithm);
  if (method.ends_with("fp8")) return "FP8";
  if (method == "awq" || method == "gptq") return method + (bits.empty() ? "" : "-" + bits + "bit");
  // MLX names no method, and its mode is "affine" unless it is a format such as MXFP4.
  if (method.empty() && !bits.empty() && keys->contains("group_size")) {
    const std::string mode = find_string(*keys, "mode").value_or("affine");
    return mode == "affine" ? "MLX_" + bits + "BIT" : excerpt(mode);
  }
  return excerpt(method);
}

}  // namespace ecocompute
