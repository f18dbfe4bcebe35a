// The HTTP/1.1 server, with a request and its response as the routes see them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/json.hpp"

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

}  // namespace ecocompute
