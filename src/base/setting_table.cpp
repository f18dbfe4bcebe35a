#include "base/setting_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "base/typed_amount.hpp"

namespace ecocompute {
namespace {

template <typename... Types>
bool field_is_any(const SettingField& field) {
  return (std::holds_alternative<Types*>(field) || ...);
}

bool turns_field_off(const Setting& setting) { return setting.key().starts_with("no_"); }

/// Reads the values of one setting into its field, by the field's type.
struct SettingFieldReader {
  const Setting& setting;
  const std::vector<std::string>& texts;

  void operator()(std::monostate /*none*/) const {}
  void operator()(bool* on) const { *on = !turns_field_off(setting); }

  template <typename T>
  void operator()(T* value) const {
    read(texts.back(), *value);
  }

  template <typename T>
  void operator()(std::optional<T>* value) const {
    read(texts.back(), value->emplace());
  }

  template <typename T>
  void operator()(std::vector<T>* values) const {
    const bool has_commas = setting.value_name.ends_with(",...");
    values->clear();
    for (const std::string& item : has_commas ? read_items(setting.name, texts) : texts)
      read(item, values->emplace_back());
  }

  void read(const std::string& text, std::string& value) const {
    value = read_choice(setting, text);
    // An unset shell variable must not bring in the default unnoticed.
    if (trim(value).empty())
      throw setting_error({"--{} is empty", setting.name}, "Give it a value, or leave it out.");
  }
  void read(const std::string& text, double& value) const {
    value = read_number(setting.name, plain_amount(setting.name, text), setting.range);
  }
  template <typename Whole>
  void read(const std::string& text, Whole& value) const {
    const std::string whole = plain_amount(setting.name, text);
    value = static_cast<Whole>(read_whole_number(setting.name, whole, setting.range));
  }
};

bool switch_from_json(const Setting& setting, const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  const std::string word = value.is_string() ? lower(value.get<std::string>()) : "";
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  throw setting_error({"--{} is a switch, which is either on or off", setting.name},
                      "Write true or false.");
}

std::string text_from_json(const Setting& setting, const Json& value) {
  if (value.is_number()) return value.dump();
  if (!value.is_string()) {
    const char* found = value.is_object() ? "a mapping" : "a list";
    throw setting_error({"--{} takes text or a number, not {}", setting.name,
                         value.is_structured() ? found : value.dump()},
                        "Put text in quotes if it has a colon, braces or brackets.");
  }
  const auto& text = value.get_ref<const std::string&>();
  if (text.find('\0') != std::string::npos)
    throw setting_error({"--{} has a NUL character in it", setting.name}, "Remove it.");
  return text;
}

}  // namespace

std::string Setting::key() const { return as_key(name); }

bool Setting::is_repeatable() const {
  return field_is_any<std::vector<int>, std::vector<double>, std::vector<std::string>>(field);
}

std::string Setting::json_type() const {
  if (is_switch()) return "boolean";
  if (field_is_any<int, std::uint32_t, std::optional<int>, std::vector<int>>(field))
    return "integer";
  return field_is_any<double, std::optional<double>, std::vector<double>>(field) ? "number"
                                                                                 : "string";
}

const Setting* find_setting(const SettingTable& table, const std::string& key) {
  const auto found = std::ranges::find_if(table, [&](const Setting& setting) {
    return std::ranges::equal(setting.name, key, [](char ours, char theirs) {
      return theirs == (ours == '-' ? '_' : ours);
    });
  });
  return found == table.end() ? nullptr : &*found;
}

SettingTable describe_settings(SettingTable table) {
  for (Setting& setting : table) {
    const auto show = [&](double value) {
      setting.help = replace_all(setting.help, "{}", fmt::to_string(value));
    };
    if (const auto* field = std::get_if<int*>(&setting.field)) show(**field);
    if (const auto* field = std::get_if<double*>(&setting.field)) show(**field);
    std::visit([](auto& field) { field = {}; }, setting.field);
  }
  return table;
}

void apply_settings(const SettingTable& table, const SettingTexts& texts) {
  for (const Setting& setting : table) {
    if (const auto given = texts.find(setting.name); given != texts.end())
      apply_texts(setting, given->second);
  }
}

void apply_texts(const Setting& setting, const std::vector<std::string>& texts) {
  if (!texts.empty()) std::visit(SettingFieldReader{setting, texts}, setting.field);
}

void apply_json(const Setting& setting, const Json& value) {
  if (setting.is_switch() && !value.is_null()) {
    *std::get<bool*>(setting.field) = switch_from_json(setting, value) != turns_field_off(setting);
  } else {
    apply_texts(setting, texts_from_json(setting, value));
  }
}

std::vector<std::string> texts_from_json(const Setting& setting, const Json& value) {
  if (value.is_null()) return {};
  if (setting.is_switch())
    return std::vector<std::string>(switch_from_json(setting, value) ? 1 : 0);
  if (!value.is_array()) return {text_from_json(setting, value)};
  if (!setting.is_repeatable())
    throw setting_error({"--{} takes one value, not a list", setting.name}, "Give only one.");
  if (value.empty())
    throw setting_error({"--{} has an empty list", setting.name}, "Fill it, or leave it out.");
  std::vector<std::string> texts;
  for (const Json& item : value) texts.push_back(text_from_json(setting, item));
  return texts;
}

std::string read_choice(const Setting& setting, const std::string& text) {
  if (setting.choices.empty()) return text;
  const std::string meant = setting.respell != nullptr ? setting.respell(text) : text;
  for (const std::string& choice : setting.choices) {
    if (equals_ignoring_case(choice, meant)) return choice;
  }
  const auto likely = closest_match(text, setting.choices);
  throw setting_error({"--{} takes one of {}, not '{}'", setting.name,
                       fmt::to_string(fmt::join(setting.choices, ", ")), text},
                      likely ? Message("Did you mean {}?", *likely) : Message());
}

double read_number(const std::string& name, const std::string& text, NumberRange range) {
  const auto value = parse_number(text);
  if (value && *value >= range.least && *value <= range.most) return *value;
  throw setting_error(
      {"--{} takes a number from {} to {}, not '{}'", name, range.least, range.most, text},
      value > range.most ? range.if_above : "");
}

std::int64_t read_whole_number(const std::string& name, const std::string& text,
                               NumberRange range) {
  const auto value = parse_number(text);
  if (value && *value == std::floor(*value) && *value >= range.least && *value <= range.most)
    return static_cast<std::int64_t>(*value);
  throw setting_error(
      {"--{} takes a whole number from {} to {}, not '{}'", name, range.least, range.most, text},
      value > range.most ? range.if_above : "");
}

std::vector<std::string> read_items(const std::string& name,
                                    const std::vector<std::string>& texts) {
  std::vector<std::string> items;
  for (const std::string& text : texts) {
    for (std::string& item : split(text, ',')) items.push_back(std::move(item));
  }
  if (items.empty() && !texts.empty())
    throw setting_error({"--{} needs at least one value", name},
                        "Give one or more, with commas between them.");
  return items;
}

}  // namespace ecocompute
