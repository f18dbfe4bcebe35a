// A table of settings describes a typed request, one row for each thing that a user can set. Flags,
// YAML keys, REST and MCP parameters, their schemas, help and completions all come from the rows.
//
// A table is made by a function that takes a request, such as `plan_settings(request)`. Its rows
// point at that request's fields, so applying values to the table fills the request.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.hpp"

namespace ecocompute {

/// The field that a setting fills, which also gives its type. A bool is a switch, and a vector may
/// be given several times. A flag that a command reads for itself has no field.
using SettingField =
    std::variant<std::monostate, bool*, int*, std::uint32_t*, double*, std::string*,
                 std::optional<int>*, std::optional<double>*, std::optional<std::string>*,
                 std::vector<int>*, std::vector<double>*, std::vector<std::string>*>;

/// The values that a numeric setting may take. Both ends are allowed.
struct NumberRange {
  double least = 0;
  double most = 0;
  /// The remedy for a value above `most`, where a user would want to know why that is the limit.
  const char* if_above = "";
};

/// What a setting of a plan affects. A resumed session and a sweep use this to tell which changes
/// of a setting matter.
enum class SettingEffect {
  /// It decides what is fetched, installed or converted.
  preparation,
  /// Like `preparation`, but its value only names something, such as a card or a text. A resumed
  /// session compares the thing itself, and not the name.
  choice,
  workload,
  patience,
};

struct Setting {
  /// The flag without its dashes: "batch-size". A switch whose name begins with "no-" turns its
  /// field off.
  std::string name;
  /// What help shows for the value, such as "N"; empty for a switch. If it ends in ",...", a value
  /// is split at its commas.
  std::string value_name;
  /// "{}" stands for the default, which describe_settings fills in.
  std::string help;
  /// If not empty, the only values allowed, in any letter case.
  std::vector<std::string> choices;
  SettingField field;
  NumberRange range;
  /// Its names in JSON, where those are not just its key. The first is the one that we write.
  std::vector<std::string> json_names;
  SettingEffect effect = SettingEffect::workload;
  /// Gives the choice that another spelling stands for, such as "llama.cpp" for "llamacpp".
  std::string (*respell)(std::string_view typed) = nullptr;

  /// The name with _ for -, as a YAML file has it.
  std::string key() const;
  std::string json_name() const { return json_names.empty() ? key() : json_names.front(); }
  bool is_switch() const { return value_name.empty(); }
  bool is_repeatable() const;
  /// The JSON Schema type of one value: "boolean", "integer", "number" or "string".
  std::string json_type() const;
};

using SettingTable = std::vector<Setting>;

/// Values as the user wrote them, by the setting's name. A switch that is on has one empty value.
using SettingTexts = std::map<std::string, std::vector<std::string>>;

/// Null if the table has no row of that key.
const Setting* find_setting(const SettingTable& table, const std::string& key);

/// The table for help and schemas: its help shows the defaults, and its fields keep their types but
/// point nowhere, so it may outlive its request and cannot be applied.
SettingTable describe_settings(SettingTable table);

/// Describes the table that `make_table` makes for a request with its default values.
template <typename Request>
SettingTable describe_settings(SettingTable (*make_table)(Request&)) {
  Request defaults;
  return describe_settings(make_table(defaults));
}

// All that follow throw a SettingError for a value that the setting does not take.

/// Fills the field of each row that `texts` has values for.
void apply_settings(const SettingTable& table, const SettingTexts& texts);
/// Fills one row's field. With no values, the field stays as it is.
void apply_texts(const Setting& setting, const std::vector<std::string>& texts);
/// Fills one row's field from a value of a YAML or JSON document. Null leaves the field as it is.
void apply_json(const Setting& setting, const Json& value);

/// A document's value as a command line would give it: none for null, or for a switch that is off.
std::vector<std::string> texts_from_json(const Setting& setting, const Json& value);

/// `text` in the spelling of the setting's choices, if it has any.
std::string read_choice(const Setting& setting, const std::string& text);
double read_number(const std::string& name, const std::string& text, NumberRange range);
std::int64_t read_whole_number(const std::string& name, const std::string& text, NumberRange range);
/// The items of values that may each be a list with commas.
std::vector<std::string> read_items(const std::string& name, const std::vector<std::string>& texts);

}  // namespace ecocompute
