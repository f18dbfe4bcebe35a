#include "weights.hpp"

#include <ggml-cpp.h>
#include <llama.h>

#include <array>
#include <filesystem>

#include "backend.hpp"
#include "synthetic.hpp"
#include "threads.hpp"

namespace llama_worker {
namespace {

using ecocompute::Precision;

std::int64_t key_of_type(const gguf_context* gguf, const char* key, gguf_type type) {
  const auto index = gguf_find_key(gguf, key);
  return index >= 0 && gguf_get_kv_type(gguf, index) == type ? index : -1;
}

/// Returns how many parts the file says that there are.
int add_part(const std::string& path, WeightsFile& file) {
  std::error_code error;
  const auto file_bytes = std::filesystem::file_size(path, error);
  if (error) throw Refusal("cannot read " + path + ": " + error.message());
  ggml_context* tensors = nullptr;
  const gguf_context_ptr gguf(
      gguf_init_from_file(path.c_str(), {.no_alloc = true, .ctx = &tensors}));
  const ggml_context_ptr owner(tensors);
  if (!gguf) throw Refusal(path + " is not a GGUF file that llama.cpp reads" + take_logged_error());

  for (std::int64_t i = 0; i < gguf_get_n_tensors(gguf.get()); ++i) {
    const ggml_tensor* tensor = ggml_get_tensor(tensors, gguf_get_tensor_name(gguf.get(), i));
    const auto start = gguf_get_data_offset(gguf.get()) + gguf_get_tensor_offset(gguf.get(), i);
    if (start + ggml_nbytes(tensor) > file_bytes) {
      throw Refusal(path + " is cut off: it ends before the tensor " + tensor->name + " does");
    }
    file.weights.tensors.push_back(
        {tensor->name, ggml_type_name(tensor->type), tensor->ne[0], ggml_nelements(tensor)});
  }
  if (const auto key = key_of_type(gguf.get(), "general.file_type", GGUF_TYPE_UINT32); key >= 0) {
    file.weights.declare(gguf_get_val_u32(gguf.get(), key));
  }
  file.synthetic |= gguf_find_key(gguf.get(), kSyntheticKey) >= 0;
  const auto parts = key_of_type(gguf.get(), "split.count", GGUF_TYPE_UINT16);
  return parts < 0 ? 1 : gguf_get_val_u16(gguf.get(), parts);
}

}  // namespace

std::vector<std::string> precision_names() {
  std::vector<std::string> names;
  for (const Precision& precision : ecocompute::measurable_precisions()) {
    if (precision.gguf_format()) names.push_back(precision.name);
  }
  return names;
}

std::string canonical_precision(const std::string& name) {
  const Precision precision(name);
  if (const auto format = precision.gguf_format()) return format->name;
  if (precision.is_gguf_variant()) return name;
  throw Refusal("llama.cpp has no precision '" + name + "'");
}

bool WeightsFile::quantized() const { return !Precision(precision).is_unquantized(); }

WeightsFile inspect_weights(const std::string& path) {
  WeightsFile file;
  const int parts = add_part(path, file);
  std::array<char, 4096> stem{}, part_path{};
  if (parts > 1 && llama_split_prefix(stem.data(), stem.size(), path.c_str(), 0, parts) <= 0) {
    throw Refusal(path + " is one of " + std::to_string(parts) +
                  " parts, and is not named as the first: NAME-00001-of-0000N.gguf");
  }
  for (int part = 1; part < parts; ++part) {
    llama_split_path(part_path.data(), part_path.size(), stem.data(), part, parts);
    add_part(part_path.data(), file);
  }
  file.precision = file.weights.precision();
  return file;
}

void quantize(const std::string& source, const std::string& precision, const std::string& out) {
  auto parameters = llama_model_quantize_default_params();
  parameters.nthread = default_thread_count();
  const auto format = Precision(precision).gguf_format();
  if (!format)
    throw Refusal(precision +
                  " cannot be made here, so it needs a file that is already in that format");
  parameters.ftype = static_cast<llama_ftype>(format->gguf_file_type.value());
  if (llama_model_quantize(source.c_str(), out.c_str(), &parameters) != 0) {
    throw Refusal("cannot quantize to " + precision + take_logged_error());
  }
}

}  // namespace llama_worker
