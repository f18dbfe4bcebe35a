// One HTTP/1.1 request and its response on a connection. Boost.Beast parses the request.
#pragma once

#include "api/connection.hpp"
#include "api/http.hpp"

namespace ecocompute {

/// Reads the request that has begun on `connection`, and sends the handler's response. A request
/// that is malformed, too large or too slow is refused without the handler. Returns whether the
/// connection may carry another request.
bool serve_request(Connection& connection, const HttpOptions& options, const HttpHandler& handler);

}  // namespace ecocompute
