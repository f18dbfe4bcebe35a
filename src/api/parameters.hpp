// A table of settings as REST and MCP see it: the names of its parameters, their schemas, and how
// an object of them is applied.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/setting_table.hpp"

namespace ecocompute {

/// "`params_b`", as a message writes the setting "params-b".
std::string as_parameter(std::string_view name);

/// The setting's JSON names, then its key. If a request has several of them, the first wins. Only
/// the first name of a repeatable setting takes a list.
std::vector<std::string> parameter_names(const Setting& setting);

/// An object with the schema of each parameter of a described table. The schemas are in the part of
/// JSON Schema that OpenAPI 3.0 and draft 7 share, and leave the ranges out.
Json parameter_schemas(const SettingTable& table);

/// Fills the table's fields from the object `values`, and returns a note on each name that it
/// ignored. Null, and 0 for one whole number, leave a setting out; a number may come as text.
/// Throws a usage error that names the parameter as it was given.
std::vector<std::string> apply_parameters(const SettingTable& table, const Json& values);

}  // namespace ecocompute
