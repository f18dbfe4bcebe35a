// The REST routes, their OpenAPI document, and the page. See docs/api.md.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "advice/advisor.hpp"
#include "api/access.hpp"
#include "api/estimator.hpp"
#include "api/http.hpp"
#include "base/json.hpp"

namespace ecocompute {

struct RestOptions {
  /// Its body limit and headers are set by serve_rest.
  HttpOptions http;
  /// The limit for each client's address. There is none if it is absent.
  std::optional<int> requests_per_minute;
  AccessRules access;
  /// The card that the page opens on. Like stored rows, it is kept from other origins.
  std::string local_card;
};

/// Serves the routes until a stop is requested; see serve_http. If `advisor` has rows that are not
/// for everyone, `published` answers the clients that may not read them.
void serve_rest(const Advisor& advisor, const std::optional<Advisor>& published,
                RestOptions options, const Env& env,
                const std::function<void(const std::string& origin)>& on_listening);

// The OpenAPI document: schemas/openapi.yaml, with the parameters filled in from their tables.

/// The document's `servers` are left for each request to set.
Json openapi_document(const Estimator& estimator);

}  // namespace ecocompute
