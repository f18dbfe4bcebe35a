#include "model.hpp"

#include <cmath>

#include "backend.hpp"
#include "logits.hpp"
#include "threads.hpp"

namespace llama_worker {
namespace {

llama_model_ptr load_weights(const std::string& path) {
  require_visible_gpu();
  auto devices = chosen_gpus();
  const auto cards = devices.size();
  devices.push_back(nullptr);
  auto parameters = llama_model_default_params();
  parameters.devices = devices.data();
  // A model that does not fit must fail, since a layer on the CPU is outside the card's meter.
  constexpr int all_layers = 9999;
  parameters.n_gpu_layers = cards > 0 ? all_layers : 0;
  parameters.split_mode = cards == 1 ? LLAMA_SPLIT_MODE_NONE : LLAMA_SPLIT_MODE_LAYER;
  llama_model_ptr model(llama_model_load_from_file(path.c_str(), parameters));
  if (!model) throw Refusal("cannot load " + path + take_logged_error());
  if (cards > 0) require_full_offload();
  if (llama_model_has_encoder(model.get()) ||
      llama_vocab_type(llama_model_get_vocab(model.get())) == LLAMA_VOCAB_TYPE_NONE) {
    throw Refusal(path + " is not a decoder-only language model with a vocabulary");
  }
  return model;
}

}  // namespace

Model::Model(const Json& load_request)
    : batch_size_(count_field(load_request, "batch_size", 1)),
      context_length_(count_field(load_request, "context_length", 2048)),
      threads_(count_field(load_request, "threads", default_thread_count())),
      attention_{load_request.value("kv_cache", "f16"),
                 load_request.value("flash_attention", "auto")} {
  if (threads_ > GGML_MAX_N_THREADS)
    throw Refusal("llama.cpp cannot use that many threads. Lower --threads");
  const std::string path = text_field(load_request, "model");
  const std::string precision = canonical_precision(text_field(load_request, "precision"));
  file_ = inspect_weights(path);
  if (!file_.weights.may_be_called(precision)) {
    throw Refusal(path + " holds " + file_.precision + " weights, not " + precision);
  }
  model_ = load_weights(path);
  decoder_.emplace(model_.get(), batch_size_, context_length_, threads_, attention_);
}

std::vector<std::string> Model::warnings() const {
  std::vector<std::string> warnings;
  if (file_.weights.fell_back()) {
    warnings.push_back("This model's weight matrices do not divide into " + file_.precision +
                       "'s blocks of 256, so llama.cpp stored most of it in other types (" +
                       file_.weights.mixture() + "). The result says little about " +
                       file_.precision + " on other models.");
  }
  return warnings;
}

Json Model::facts() const {
  const auto weights = static_cast<double>(llama_model_n_params(model_.get()));
  const auto bytes = llama_model_size(model_.get());
  const double bits = std::round(800 * static_cast<double>(bytes) / weights) / 100;
  const Json packages{{"llama.cpp", LLAMA_CPP_VERSION}, {"ggml", ggml_version()}};
  const auto doubt = backend_doubt();
  return {{"engine", engine_facts()},
          {"software", {{"packages", packages}}},
          {"params_b", weights / 1e9},
          {"weight_bytes", bytes},
          {"threads", threads_},
          {"devices", device_names()},
          {"settings",
           {{"bits_per_weight", bits},
            {"tensor_types", file_.weights.mixture()},
            {"kv_cache", attention_.kv_cache},
            {"flash_attention", attention_.flash_attention}}},
          {"predicts", !file_.synthetic},
          {"warnings", warnings()},
          {"doubt", doubt ? Json(*doubt) : Json()}};
}

// Equal prompts would all choose the same experts, so each sequence starts elsewhere in the text.
// With more sequences than the text has tokens, the later ones also skip through it.
Model::Tokens Model::make_prompt(const Tokens& text, int length, std::size_t sequence) const {
  const llama_vocab* vocabulary = llama_model_get_vocab(model_.get());
  Tokens prompt;
  if (llama_vocab_get_add_bos(vocabulary) && (length > 1 || sequence == 0)) {
    prompt.push_back(llama_vocab_bos(vocabulary));
  }
  const std::size_t spacing = std::max<std::size_t>(1, text.size() / batch_size_);
  const std::size_t stride = 1 + sequence / text.size();
  for (std::size_t at = sequence * spacing; std::ssize(prompt) < length; at += stride) {
    prompt.push_back(text[at % text.size()]);
  }
  return prompt;
}

llama_token Model::choose(int place) {
  const auto token = likeliest_token(decoder_->logits(place));
  if (!token) throw Refusal(kOverflow);
  return *token;
}

llama_token Model::start_sequence(const Tokens& prompt, int sequence) {
  int place = 0;
  for (int position = 0; position < std::ssize(prompt); ++position) {
    const bool last = position + 1 == std::ssize(prompt);
    place = decoder_->add(prompt[position], sequence, position, last);
    if (last || decoder_->full()) decoder_->step();
  }
  return choose(place);
}

// The end-of-text token is fed back like any other, so the count is always the one asked for.
Json Model::generate(const Json& request) {
  const int length = count_field(request, "tokens");
  const int prompt_length = count_field(request, "prompt_tokens");
  if (prompt_length + length > context_length_) {
    throw Refusal("a prompt of " + std::to_string(prompt_length) + " tokens and " +
                  std::to_string(length) + " more do not fit a context of " +
                  std::to_string(context_length_) + ". Raise --context-length");
  }
  const Tokens text = tokenize(model_.get(), text_field(request, "prompt"));
  if (text.empty()) throw Refusal("the prompt is empty");
  decoder_->clear_cache();
  std::vector<Tokens> prompts(batch_size_);
  std::vector<Tokens> outputs(batch_size_);
  for (int i = 0; i < batch_size_; ++i) {
    prompts[i] = make_prompt(text, prompt_length, i);
    outputs[i].push_back(start_sequence(prompts[i], i));
  }
  for (int position = prompt_length; position < prompt_length + length - 1; ++position) {
    for (int i = 0; i < batch_size_; ++i) decoder_->add(outputs[i].back(), i, position, true);
    decoder_->step();
    for (int i = 0; i < batch_size_; ++i) outputs[i].push_back(choose(i));
  }
  decoder_->wait_for_device();

  std::size_t generated = 0;
  for (const auto& output : outputs) generated += output.size();
  Json reply{{"tokens", generated}, {"prompt_tokens", prompts[0].size()}};
  if (request.value("echo", false)) reply.update({{"prompt_ids", prompts}, {"token_ids", outputs}});
  return reply;
}

// The card may not have room for the scorer's cache beside the workload's.
Scorer& Model::scorer() {
  if (file_.synthetic) throw Refusal(kUnsupported);
  decoder_.reset();
  return scorer_ ? *scorer_ : scorer_.emplace(model_.get(), threads_, attention_);
}

void Model::end_scoring() {
  scorer_.reset();
  if (!decoder_) decoder_.emplace(model_.get(), batch_size_, context_length_, threads_, attention_);
}

}  // namespace llama_worker
