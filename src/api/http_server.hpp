// The server listens, and gives each client a thread and a deadline.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "api/http.hpp"
#include "io/env.hpp"

namespace ecocompute {

struct HttpOptions {
  std::string host = "127.0.0.1";
  /// 0 takes any free port.
  int port = 8000;
  /// The time that a client has to send a request, to take a response, or to stay idle in between.
  double timeout_s = 10;
  std::size_t most_connections = 512;
  std::size_t most_body_bytes = 0;
  /// Headers that are added to every response, including those to malformed requests.
  std::vector<std::pair<std::string, std::string>> headers;
};

/// Called on many threads. Its response may be cached only if it sets cache-control.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

/// Serves until `stop` is requested. `on_listening` gets the origin, such as
/// "http://127.0.0.1:8000". Throws a usage error if the address cannot be bound.
void serve_http(const HttpOptions& options, const HttpHandler& handler, const StopToken& stop,
                const std::function<void(const std::string& origin)>& on_listening);

}  // namespace ecocompute
