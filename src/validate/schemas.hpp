// The JSON Schemas of schemas/, built into the binary.
#pragma once

#include <span>
#include <string_view>

#include "base/json.hpp"

namespace ecocompute {

struct SchemaEntry {
  std::string_view name;
  std::string_view summary;
  std::string_view (*text)();
};

std::span<const SchemaEntry> schema_catalog();

/// Returns the schema with its references to other schemas written in. `name` may be in any letter
/// case, and may have "-ext" for "+ext". Throws a usage error for an unknown name.
Json built_in_schema(std::string_view name);

}  // namespace ecocompute
