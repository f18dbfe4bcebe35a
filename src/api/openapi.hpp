// The OpenAPI document: schemas/openapi.yaml, with the parameters filled in from their tables.
#pragma once

#include "api/estimator.hpp"
#include "core/json.hpp"

namespace ecocompute {

/// The document's `servers` are left for each request to set.
Json openapi_document(const Estimator& estimator);

}  // namespace ecocompute
