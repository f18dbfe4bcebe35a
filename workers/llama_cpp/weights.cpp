#include "weights.hpp"

#include <ggml-cpp.h>
#include <llama.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "backend.hpp"
#include "synthetic.hpp"
#include "threads.hpp"

namespace llama_worker {
namespace {

struct Format {
  std::string_view name;
  /// llama_ftype, by number: the numbers are part of the file format, and older headers lack some.
  int file_type;
};

constexpr auto kFormats = std::to_array<Format>({
    {"FP32", 0},    {"FP16", 1},    {"BF16", 32},   {"Q8_0", 7},       {"Q6_K", 18},
    {"Q5_0", 8},    {"Q5_1", 9},    {"Q5_K_S", 16}, {"Q5_K_M", 17},    {"Q4_0", 2},
    {"Q4_1", 3},    {"Q4_K_S", 14}, {"Q4_K_M", 15}, {"Q3_K_S", 11},    {"Q3_K_M", 12},
    {"Q3_K_L", 13}, {"Q2_K", 10},   {"Q2_K_S", 21}, {"Q1_0", 40},      {"IQ4_NL", 25},
    {"IQ4_XS", 30}, {"IQ3_M", 27},  {"IQ3_S", 26},  {"IQ3_XS", 22},    {"IQ3_XXS", 23},
    {"IQ2_M", 29},  {"IQ2_S", 28},  {"IQ2_XS", 20}, {"IQ2_XXS", 19},   {"IQ1_M", 31},
    {"IQ1_S", 24},  {"TQ2_0", 37},  {"TQ1_0", 36},  {"MXFP4_MOE", 38},
});

constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"F16", "FP16"}, {"F32", "FP32"}, {"Q3_K", "Q3_K_M"}, {"Q4_K", "Q4_K_M"}, {"Q5_K", "Q5_K_M"}});

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

/// For a format's name or a tensor type's.
bool has_blocks_of_256(const std::string& any_case) {
  const std::string name = in_capitals(any_case);
  return name.find("_K") != std::string::npos || name.starts_with("TQ") ||
         (name.starts_with("IQ") && name != "IQ4_NL");
}

std::int64_t total_of(const std::map<std::string, std::int64_t>& counts) {
  std::int64_t total = 0;
  for (const auto& [type, count] : counts) total += count;
  return total;
}

std::vector<std::pair<std::string, std::int64_t>> commonest_first(const WeightsFile& file) {
  std::vector<std::pair<std::string, std::int64_t>> types(file.weights_by_type.begin(),
                                                          file.weights_by_type.end());
  std::ranges::sort(types, [](const auto& a, const auto& b) { return a.second > b.second; });
  return types;
}

std::int64_t key_of_type(const gguf_context* gguf, const char* key, gguf_type type) {
  const auto index = gguf_find_key(gguf, key);
  return index >= 0 && gguf_get_kv_type(gguf, index) == type ? index : -1;
}

std::string precision_of(const gguf_context* gguf, const WeightsFile& file) {
  if (const auto key = key_of_type(gguf, "general.file_type", GGUF_TYPE_UINT32); key >= 0) {
    const auto number = static_cast<int>(gguf_get_val_u32(gguf, key));
    const auto* format = std::ranges::find(kFormats, number, &Format::file_type);
    return format == kFormats.end() ? "unknown" : std::string(format->name);
  }
  const auto types = commonest_first(file);
  try {
    return types.empty() ? "unknown" : canonical_precision(types.front().first);
  } catch (const Refusal&) {
    return "unknown";
  }
}

}  // namespace

std::vector<std::string> precision_names() {
  std::vector<std::string> names;
  names.reserve(kFormats.size() + kAliases.size());
  for (const auto& format : kFormats) names.emplace_back(format.name);
  for (const auto& [alias, name] : kAliases) {
    if (alias.starts_with('Q')) names.emplace_back(alias);
  }
  return names;
}

std::string canonical_precision(std::string name) {
  name = in_capitals(name);
  for (const auto& [alias, meaning] : kAliases) {
    if (name == alias) name = meaning;
  }
  if (std::ranges::find(kFormats, name, &Format::name) == kFormats.end()) {
    throw Refusal("llama.cpp has no precision '" + name + "'");
  }
  return name;
}

bool WeightsFile::quantized() const {
  return precision != "FP16" && precision != "BF16" && precision != "FP32";
}

std::string WeightsFile::mixture() const {
  const auto total = std::max<std::int64_t>(1, total_of(weights_by_type));
  std::string text;
  for (const auto& [type, count] : commonest_first(*this)) {
    const auto percent = (100 * count + total / 2) / total;
    if (percent > 0)
      text += (text.empty() ? "" : ", ") + type + " " + std::to_string(percent) + "%";
  }
  return text;
}

bool WeightsFile::fell_back() const {
  std::int64_t in_format = 0;
  for (const auto& [type, count] : weights_by_type)
    in_format += has_blocks_of_256(type) ? count : 0;
  return has_blocks_of_256(precision) && 2 * in_format < total_of(weights_by_type);
}

WeightsFile inspect_weights(const std::string& path) {
  std::error_code error;
  const auto file_bytes = std::filesystem::file_size(path, error);
  if (error) throw Refusal("cannot read " + path + ": " + error.message());
  ggml_context* tensors = nullptr;
  const gguf_context_ptr gguf(
      gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = &tensors}));
  const ggml_context_ptr owner(tensors);
  if (!gguf) throw Refusal(path + " is not a GGUF file that llama.cpp reads" + take_logged_error());

  WeightsFile file;
  for (std::int64_t i = 0; i < gguf_get_n_tensors(gguf.get()); ++i) {
    const ggml_tensor* tensor = ggml_get_tensor(tensors, gguf_get_tensor_name(gguf.get(), i));
    const auto start = gguf_get_data_offset(gguf.get()) + gguf_get_tensor_offset(gguf.get(), i);
    if (start + ggml_nbytes(tensor) > file_bytes) {
      throw Refusal(path + " is cut off: it ends before the tensor " + tensor->name + " does");
    }
    file.weights_by_type[ggml_type_name(tensor->type)] += ggml_nelements(tensor);
  }
  file.precision = precision_of(gguf.get(), file);
  file.synthetic = gguf_find_key(gguf.get(), kSyntheticKey) >= 0;
  return file;
}

void quantize(const std::string& source, const std::string& precision, const std::string& out) {
  auto parameters = llama_model_quantize_default_params();
  parameters.nthread = default_thread_count();
  parameters.ftype =
      static_cast<llama_ftype>(std::ranges::find(kFormats, precision, &Format::name)->file_type);
  if (llama_model_quantize(source.c_str(), out.c_str(), &parameters) != 0) {
    throw Refusal("cannot quantize to " + precision + take_logged_error());
  }
}

}  // namespace llama_worker
