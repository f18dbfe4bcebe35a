#include "synthetic.hpp"

#include <ggml-cpp.h>
#include <llama.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <vector>

#include "embedded/model_shapes.hpp"
#include "request.hpp"

namespace llama_worker {
namespace {

Json config_of(const std::string& shape) {
  const Json shapes = Json::parse(ecocompute::embedded::model_shapes()).at("shapes");
  if (!shapes.contains(shape)) throw Refusal("there is no synthetic shape '" + shape + "'");
  return shapes[shape].at("config");
}

int head_size(const Json& config) {
  return config.at("hidden_size").get<int>() / config.at("num_attention_heads").get<int>();
}

void set_hyperparameters(gguf_context* gguf, const Json& config) {
  const std::string architecture = config.at("model_type");
  const auto key = [&](const char* name) { return architecture + "." + name; };
  gguf_set_val_str(gguf, "general.architecture", architecture.c_str());
  gguf_set_val_u32(gguf, "general.file_type", LLAMA_FTYPE_MOSTLY_F16);
  for (const auto& [name, field] : {std::pair{"context_length", "max_position_embeddings"},
                                    {"embedding_length", "hidden_size"},
                                    {"feed_forward_length", "intermediate_size"},
                                    {"block_count", "num_hidden_layers"},
                                    {"attention.head_count", "num_attention_heads"},
                                    {"attention.head_count_kv", "num_key_value_heads"}}) {
    gguf_set_val_u32(gguf, key(name).c_str(), config.at(field));
  }
  gguf_set_val_f32(gguf, key("attention.layer_norm_rms_epsilon").c_str(),
                   config.at("rms_norm_eps"));
  gguf_set_val_f32(gguf, key("rope.freq_base").c_str(), config.at("rope_theta"));
}

/// Text is read one byte to a token; fillers give the output layer its real size.
void set_vocabulary(gguf_context* gguf, std::size_t size) {
  std::vector<std::string> tokens{"<unk>", "<s>", "</s>"};
  std::vector<std::int32_t> types{LLAMA_TOKEN_TYPE_UNKNOWN, LLAMA_TOKEN_TYPE_CONTROL,
                                  LLAMA_TOKEN_TYPE_CONTROL};
  const std::string_view digits = "0123456789ABCDEF";
  for (const char high : digits) {
    for (const char low : digits) tokens.push_back(std::string("<0x") + high + low + ">");
  }
  types.resize(tokens.size(), LLAMA_TOKEN_TYPE_BYTE);
  while (tokens.size() < size) tokens.push_back("<filler" + std::to_string(tokens.size()) + ">");
  types.resize(size, LLAMA_TOKEN_TYPE_NORMAL);

  std::vector<const char*> texts;
  texts.reserve(size);
  for (const auto& token : tokens) texts.push_back(token.c_str());
  gguf_set_val_str(gguf, "tokenizer.ggml.model", "llama");
  gguf_set_arr_str(gguf, "tokenizer.ggml.tokens", texts.data(), size);
  gguf_set_arr_data(gguf, "tokenizer.ggml.token_type", GGUF_TYPE_INT32, types.data(), size);
}

/// Shapes alone. Matrices are F16 and vectors F32, as the converter makes them.
ggml_context_ptr lay_out_tensors(const Json& config) {
  const int layers = config.at("num_hidden_layers");
  const int width = config.at("hidden_size");
  const int inner = config.at("intermediate_size");
  const int keys = head_size(config) * config.at("num_key_value_heads").get<int>();
  ggml_context_ptr tensors(
      ggml_init({.mem_size = ggml_tensor_overhead() * (12 * layers + 3), .no_alloc = true}));
  const auto add_matrix = [&](const std::string& name, int inputs, int outputs) {
    ggml_set_name(ggml_new_tensor_2d(tensors.get(), GGML_TYPE_F16, inputs, outputs),
                  (name + ".weight").c_str());
  };
  const auto add_vector = [&](const std::string& name, int size) {
    ggml_set_name(ggml_new_tensor_1d(tensors.get(), GGML_TYPE_F32, size), name.c_str());
  };

  add_matrix("token_embd", width, config.at("vocab_size"));
  for (int layer = 0; layer < layers; ++layer) {
    const std::string block = "blk." + std::to_string(layer) + ".";
    add_vector(block + "attn_norm.weight", width);
    for (const auto& [name, outputs] :
         {std::pair{"attn_q", width}, {"attn_k", keys}, {"attn_v", keys}}) {
      add_matrix(block + name, width, outputs);
      if (config.at("model_type") == "qwen2") add_vector(block + name + ".bias", outputs);
    }
    add_matrix(block + "attn_output", width, width);
    add_vector(block + "ffn_norm.weight", width);
    add_matrix(block + "ffn_gate", width, inner);
    add_matrix(block + "ffn_up", width, inner);
    add_matrix(block + "ffn_down", inner, width);
  }
  add_vector("output_norm.weight", width);
  if (config.at("tie_word_embeddings") == false)
    add_matrix("output", width, config.at("vocab_size"));
  return tensors;
}

/// Bell-shaped, with the 0.02 deviation that these models start training from. A chip's power
/// depends on how many bits change, so constant or repeating weights would not do.
class RandomWeights {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the file must come out the same every time.
  RandomWeights() {
    // Twelve uniform numbers sum to a deviation of 1, and alike in every standard library.
    for (auto& value : table_) {
      double sum = -6;
      for (int i = 0; i < 12; ++i) sum += static_cast<double>(bits_() >> 11) * 0x1p-53;
      value = ggml_fp32_to_fp16(static_cast<float>(0.02 * sum));
    }
  }

  void fill(std::vector<ggml_fp16_t>& row) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < row.size(); ++i, bits >>= 16) {
      if (i % 4 == 0) bits = bits_();
      row[i] = table_[bits & 0xffff];
    }
  }

 private:
  std::mt19937_64 bits_;
  std::vector<ggml_fp16_t> table_ = std::vector<ggml_fp16_t>(1 << 16);
};

template <typename T>
void write_values(std::ostream& file, const std::vector<T>& values) {
  file.write(reinterpret_cast<const char*>(values.data()),
             static_cast<std::streamsize>(values.size() * sizeof(T)));
}

void write_tensor(std::ostream& file, const ggml_tensor& tensor, RandomWeights& random) {
  if (tensor.type == GGML_TYPE_F32) {
    const bool is_bias = std::string_view(tensor.name).ends_with(".bias");
    write_values(file, std::vector<float>(tensor.ne[0], is_bias ? 0 : 1));
  } else {
    std::vector<ggml_fp16_t> row(tensor.ne[0]);
    for (std::int64_t i = 0; i < tensor.ne[1] && file; ++i) {
      random.fill(row);
      write_values(file, row);
    }
  }
  const auto bytes = ggml_nbytes(&tensor);
  write_values(file, std::vector<char>(GGML_PAD(bytes, GGUF_DEFAULT_ALIGNMENT) - bytes));
}

}  // namespace

void write_synthetic(const std::string& shape, const std::string& out) {
  const Json config = config_of(shape);
  const gguf_context_ptr gguf(gguf_init_empty());
  set_hyperparameters(gguf.get(), config);
  gguf_set_val_str(gguf.get(), kSyntheticKey, shape.c_str());
  set_vocabulary(gguf.get(), config.at("vocab_size"));
  const auto layout = lay_out_tensors(config);
  std::vector<ggml_tensor*> tensors;
  for (auto* tensor = ggml_get_first_tensor(layout.get()); tensor != nullptr;
       tensor = ggml_get_next_tensor(layout.get(), tensor)) {
    tensors.push_back(tensor);
    gguf_add_tensor(gguf.get(), tensor);
  }

  std::vector<char> header(gguf_get_meta_size(gguf.get()));
  gguf_get_meta_data(gguf.get(), header.data());
  std::ofstream file(out, std::ios::binary);
  write_values(file, header);
  RandomWeights random;
  for (const auto* tensor : tensors) write_tensor(file, *tensor, random);
  if (!file.flush()) throw Refusal("cannot write " + out + ": " + std::strerror(errno));
}

}  // namespace llama_worker
