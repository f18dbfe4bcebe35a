// The JSON Schemas of schemas/, built into the binary.
#pragma once

#include <span>
#include <string_view>

#include "core/json.hpp"

namespace ecocompute {

struct SchemaEntry {
  std::string_view name;
  std::string_view summary;
  std::string_view (*text)();
};

std::span<const SchemaEntry> schema_catalog();

/// Complete in itself: what its file takes from another is written in. `name` is read in any
/// letter case, with "-ext" for "+ext" too. Throws a usage error for an unknown one.
Json built_in_schema(std::string_view name);

}  // namespace ecocompute
