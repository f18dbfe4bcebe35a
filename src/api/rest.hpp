// The REST routes and the page. See docs/api.md.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "advice/advisor.hpp"
#include "api/http_server.hpp"

namespace ecocompute {

struct RestOptions {
  /// Its body limit and headers are set by serve_rest.
  HttpOptions http;
  /// For each address; no limit if absent.
  std::optional<int> requests_per_minute;
};

/// Like serve_http.
void serve_rest(const Advisor& advisor, RestOptions options,
                const std::function<void(const std::string& origin)>& on_listening);

}  // namespace ecocompute
