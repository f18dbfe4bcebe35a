// The client for one OpenAI-compatible server: its address, a notice for long waits, and requests.
#pragma once

#include <string>

namespace ecocompute {

struct ServerAddress {
  /// The URL without /v1 and without a final slash.
  std::string root;
  std::string host;

  /// Takes a URL with or without its scheme, /v1 or /v1/completions. Throws a usage error.
  static ServerAddress parse(const std::string& url);

  /// Whether it is this machine, judged by the name alone: nothing is looked up or contacted.
  bool is_local() const;
};

}  // namespace ecocompute
