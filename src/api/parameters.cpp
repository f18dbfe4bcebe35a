#include "api/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/excerpt.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostTextBytes = 1000;

/// Such a setting has one name for a text with commas and for a list.
bool takes_text_or_list(const Setting& setting) {
  return setting.is_repeatable() && setting.json_names.empty() && setting.json_type() == "string";
}

bool takes_list(const Setting& setting, const std::string& parameter) {
  return setting.is_repeatable() && parameter == setting.json_name();
}

/// Refuses what a YAML file may have but the parameter's schema does not allow, and long texts.
void check_parameter_value(const Setting& setting, const Json& value) {
  if (value.is_string() && value.get_ref<const std::string&>().size() > kMostTextBytes)
    throw setting_error({"--{} is over {} bytes long", setting.name, kMostTextBytes});
  const bool takes_text = setting.json_type() == "string";
  if (value.is_string() || (value.is_number() && !takes_text)) return;
  throw setting_error({"--{} takes {}, not {}", setting.name, takes_text ? "text" : "a number",
                       json_excerpt(value)});
}

void apply_parameter(const Setting& setting, const std::string& parameter, const Json& value) {
  const bool is_list = takes_list(setting, parameter);
  if (is_list && value.is_array()) {
    for (const Json& item : value) check_parameter_value(setting, item);
    if (!value.empty()) apply_json(setting, value);
    return;
  }
  check_parameter_value(setting, value);
  const std::string text = texts_from_json(setting, value).front();
  // Clients of the reference estimator send 0 for a count that they leave open.
  if (!is_list && setting.json_type() == "integer" && parse_number(text) == 0) return;
  apply_texts(setting, {text});
}

std::string ignored_note(const std::string& name, const std::vector<std::string>& known) {
  const std::string shown = excerpt(name);
  const auto likely = closest_match(shown, known);
  return fmt::format("The unknown parameter '{}' was ignored.{}", shown,
                     likely ? " Did you mean " + *likely + "?" : "");
}

std::string parameter_description(const Setting& setting, const std::string& parameter) {
  if (parameter == setting.json_name()) return Message(setting.help.c_str()).spelt(as_parameter);
  return (setting.is_repeatable() ? "One value for " : "Another name for ") + setting.json_name();
}

}  // namespace

std::string as_parameter(std::string_view name) { return "`" + as_key(name) + "`"; }

std::vector<std::string> parameter_names(const Setting& setting) {
  std::vector<std::string> names = setting.json_names;
  if (std::string key = setting.key(); std::ranges::count(names, key) == 0)
    names.push_back(std::move(key));
  return names;
}

Json parameter_schemas(const SettingTable& table) {
  Json schemas = Json::object();
  for (const Setting& setting : table) {
    for (const std::string& parameter : parameter_names(setting)) {
      Json schema{{"type", setting.json_type()}};
      if (!setting.choices.empty()) schema["enum"] = setting.choices;
      const Json list{{"type", "array"}, {"items", schema}};
      if (takes_text_or_list(setting)) {
        schema = Json{{"anyOf", Json::array({schema, list})}};
      } else if (takes_list(setting, parameter)) {
        schema = list;
      }
      schema["description"] = parameter_description(setting, parameter);
      schemas[parameter] = std::move(schema);
    }
  }
  return schemas;
}

std::vector<std::string> apply_parameters(const SettingTable& table, const Json& values) {
  std::vector<std::string> known;
  for (const Setting& setting : table) {
    const std::vector<std::string> names = parameter_names(setting);
    known.insert(known.end(), names.begin(), names.end());
    // The first name goes last and so wins, but a fault under any other is still found.
    for (const std::string& parameter : std::views::reverse(names)) {
      const auto value = values.find(parameter);
      if (value == values.end() || value->is_null()) continue;
      try {
        apply_parameter(setting, parameter, *value);
      } catch (const Error& error) {
        throw respelt(error, [&](std::string_view /*name*/) { return as_parameter(parameter); });
      }
    }
  }
  std::vector<std::string> notes;
  for (const auto& [name, value] : values.items()) {
    if (std::ranges::count(known, name) == 0) notes.push_back(ignored_note(name, known));
  }
  return notes;
}

}  // namespace ecocompute
