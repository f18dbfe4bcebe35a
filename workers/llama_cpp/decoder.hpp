// A llama.cpp context: a cache for some sequences, and the steps that fill it.
#pragma once

#include <llama-cpp.h>

#include <span>
#include <string>
#include <vector>

namespace llama_worker {

struct Attention {
  /// The type of the cached keys and values: "f16", "q8_0" or "q4_0".
  std::string kv_cache;
  /// "on", "off", or "auto" to leave it to llama.cpp.
  std::string flash_attention;
};

class Decoder {
 public:
  /// The most tokens that one step takes; llama.cpp's own default for a pass over the weights.
  static constexpr int kLargestStep = 512;

  /// Holds `length` tokens for each of `sequences`. The model must outlive it.
  Decoder(llama_model* model, int sequences, int length, int threads, const Attention& attention);

  void clear_cache();
  /// Queues a token for the next step; returns its place there.
  int add(llama_token token, int sequence, int position, bool wants_logits);
  bool full() const { return tokens_.size() >= kLargestStep; }
  /// Starts computing what is queued.
  void step();
  /// For a place in the last step. Waits for the device.
  std::span<const float> logits(int place);
  void wait_for_device();

 private:
  llama_context_ptr context_;
  std::size_t vocabulary_size_;
  std::vector<llama_token> tokens_;
  std::vector<llama_pos> positions_;
  std::vector<llama_seq_id> sequences_;
  std::vector<std::int8_t> wants_logits_;
};

}  // namespace llama_worker
