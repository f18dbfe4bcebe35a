#include "decoder.hpp"

#include <limits>
#include <map>

#include "backend.hpp"

namespace llama_worker {
namespace {

template <typename Value>
Value named(const std::map<std::string, Value>& values, const std::string& name) {
  if (!values.contains(name)) throw Refusal("there is no attention setting " + name);
  return values.at(name);
}

}  // namespace

Decoder::Decoder(llama_model* model, int sequences, int length, int threads,
                 const Attention& attention)
    : vocabulary_size_(llama_vocab_n_tokens(llama_model_get_vocab(model))) {
  const auto cells = std::int64_t{sequences} * length;
  auto parameters = llama_context_default_params();
  parameters.n_ctx = static_cast<std::uint32_t>(cells);
  parameters.n_seq_max = sequences;
  parameters.n_batch = parameters.n_ubatch = kLargestStep;
  parameters.n_threads = parameters.n_threads_batch = threads;
  parameters.type_k = parameters.type_v =
      named<ggml_type>({{"f16", GGML_TYPE_F16}, {"q8_0", GGML_TYPE_Q8_0}, {"q4_0", GGML_TYPE_Q4_0}},
                       attention.kv_cache);
  parameters.flash_attn_type =
      named<llama_flash_attn_type>({{"auto", LLAMA_FLASH_ATTN_TYPE_AUTO},
                                    {"on", LLAMA_FLASH_ATTN_TYPE_ENABLED},
                                    {"off", LLAMA_FLASH_ATTN_TYPE_DISABLED}},
                                   attention.flash_attention);
  if (cells <= std::numeric_limits<std::int32_t>::max()) {
    context_.reset(llama_init_from_model(model, parameters));
  }
  if (!context_) {
    throw Refusal("cannot make a KV cache of " + std::to_string(length) +
                  " tokens for a batch of " + std::to_string(sequences) + take_logged_error() +
                  ". Lower --context-length or --batch-size" +
                  (attention.kv_cache == "f16" ? "" : ", or leave kv_cache at f16"));
  }
}

// Forgetting the cells is enough; zeroing them too would put idle work inside the window.
void Decoder::clear_cache() { llama_memory_clear(llama_get_memory(context_.get()), false); }

int Decoder::add(llama_token token, int sequence, int position, bool wants_logits) {
  tokens_.push_back(token);
  sequences_.push_back(sequence);
  positions_.push_back(position);
  wants_logits_.push_back(wants_logits ? 1 : 0);
  return static_cast<int>(tokens_.size()) - 1;
}

void Decoder::step() {
  std::vector<std::int32_t> one_each(tokens_.size(), 1);
  std::vector<llama_seq_id*> sequence_lists;
  sequence_lists.reserve(sequences_.size());
  for (auto& sequence : sequences_) sequence_lists.push_back(&sequence);
  // Its successor is missing from the CUDA packages, and from most people's own builds.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const int status = llama_decode(context_.get(), {.n_tokens = static_cast<int>(tokens_.size()),
                                                   .token = tokens_.data(),
                                                   .pos = positions_.data(),
                                                   .n_seq_id = one_each.data(),
                                                   .seq_id = sequence_lists.data(),
                                                   .logits = wants_logits_.data()});
#pragma GCC diagnostic pop
  tokens_.clear();
  sequences_.clear();
  positions_.clear();
  wants_logits_.clear();
  if (status != 0) {
    throw Refusal("decoding failed with status " + std::to_string(status) + take_logged_error());
  }
}

std::span<const float> Decoder::logits(int place) {
  const float* values = llama_get_logits_ith(context_.get(), place);
  if (values == nullptr) throw Refusal("this model predicts no tokens" + take_logged_error());
  return {values, vocabulary_size_};
}

void Decoder::wait_for_device() { llama_synchronize(context_.get()); }

}  // namespace llama_worker
