// One streamed reply, as tokens that arrive: by the completions route, the chat route or Ollama's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ecocompute {

class TokenStream {
 public:
  /// Takes the body, cut anywhere, and returns how many units came. A unit is a token where the
  /// server counts as it goes; elsewhere it is a chunk of text, which may hold several.
  std::int64_t add(unsigned status, std::string_view bytes);
  /// Like add(), for what is left. `fault` is what broke the connection, if anything did.
  std::int64_t finish(unsigned status, const std::string& fault);

  std::int64_t units() const { return units_; }

  /// From the last usage.
  std::optional<std::int64_t> tokens;
  std::optional<std::int64_t> prompt_tokens;
  std::int64_t cached_tokens = 0;
  /// Why the request failed.
  std::optional<std::string> error;

 private:
  void read_line(std::string_view line);

  std::string unfinished_;
  std::int64_t units_ = 0;
  bool counts_as_it_goes_ = false;
};

}  // namespace ecocompute
