#include "validate/schemas.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "embedded/energy_ext_schema.hpp"
#include "embedded/energy_schema.hpp"
#include "embedded/flat_ext_schema.hpp"
#include "embedded/flat_schema.hpp"
#include "embedded/session_schema.hpp"
#include "formats/document.hpp"
#include "formats/flat_report.hpp"

namespace ecocompute {
namespace {

void write_in_references(Json& schema, const Json& referred) {
  if (const auto reference = find_string(schema, "$ref")) {
    schema = referred.at(Json::json_pointer(reference->substr(reference->find('#') + 1)));
  }
  if (schema.is_object()) {
    for (Json& part : schema) write_in_references(part, referred);
  }
}

}  // namespace

std::span<const SchemaEntry> schema_catalog() {
  static constexpr std::array<SchemaEntry, 5> catalog{{
      {"energy", "energy.json, 1.0 to 1.3", embedded::energy_schema},
      {"energy+ext", "The same, with more formats, cards and sensors", embedded::energy_ext_schema},
      {"flat", "QuantizationEnergyReport 1.0.0", embedded::flat_schema},
      {"flat+ext", "The same, with more formats, cards and sensors", embedded::flat_ext_schema},
      {"session", "session.json, as `measure` writes it", embedded::session_schema},
  }};
  return catalog;
}

Json built_in_schema(std::string_view name) {
  const std::string wanted = replace_all(lower(name), "-ext", kExtendedSuffix);
  const auto catalog = schema_catalog();
  const auto entry = std::ranges::find(catalog, wanted, &SchemaEntry::name);
  if (entry == catalog.end()) {
    std::vector<std::string_view> names;
    for (const SchemaEntry& each : catalog) names.push_back(each.name);
    throw usage_error(fmt::format("there is no schema '{}'", name),
                      fmt::format("Choose one of {}.", fmt::join(names, ", ")));
  }
  Json schema = parse_document(entry->text(), wanted).value;
  // An extension refers to the official schema, and any other to its own definitions.
  const Json referred = wanted.ends_with(kExtendedSuffix)
                            ? built_in_schema(replace_all(wanted, kExtendedSuffix, ""))
                            : schema;
  schema.erase("definitions");
  write_in_references(schema, referred);
  return schema;
}

}  // namespace ecocompute
