// The HTTP/1.1 server, with a request and its response as the routes see them.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/env.hpp"
#include "base/json.hpp"

namespace ecocompute {

struct HttpRequest {
  std::string method;
  /// The path with its percent escapes decoded, and without the query.
  std::string path;
  std::multimap<std::string, std::string> query;
  /// Empty unless the method is POST.
  std::string body;
  std::string host;
  /// The origin of the page that asks. Browsers send it whenever another origin could read the
  /// answer.
  std::optional<std::string> origin;
  std::string accept;
  /// The client's address.
  std::string peer;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

inline HttpResponse json_response(const Json& body, int status = 200) {
  return {status, "application/json; charset=utf-8", to_text(body)};
}

/// `extra` is an object of more keys, or null.
inline HttpResponse error_response(int status, const std::string& message, const Json& extra = {}) {
  Json body{{"error", message}};
  if (extra.is_object()) body.update(extra);
  return json_response(body, status);
}

// The server listens, and gives each client a thread and a deadline.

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
