// Schemas are written in draft-07, as the protocol's are; the schema library speaks draft-04.
#pragma once

#include "base/json.hpp"

namespace ecocompute {

/// A draft-04 schema that accepts the same documents, with its references written in. Throws
/// invalid_input for what has no such form, so that no rule is silently dropped.
/// `root` is the whole schema, which references point into.
Json to_draft4(const Json& schema, const Json& root);

}  // namespace ecocompute
