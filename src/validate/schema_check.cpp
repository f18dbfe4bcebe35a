#include "validate/schema_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidjson/document.h>
#include <rapidjson/schema.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/date_time.hpp"
#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "validate/draft4.hpp"

namespace ecocompute {

/// After every value, the validator looks up and prints its schema's address, then throws the text
/// away. Hiding the look-up behind one that does nothing makes it several times faster.
struct QuickSchema : rapidjson::SchemaDocument {
  using rapidjson::SchemaDocument::SchemaDocument;

  struct NoAddress {
    void StringifyUriFragment(auto& /*buffer*/) const {}  // NOLINT(readability-identifier-naming)
  };
  static NoAddress GetPointer(const SchemaType* /*schema*/) { return {}; }  // NOLINT
};

namespace {

using Validator = rapidjson::GenericSchemaValidator<QuickSchema>;
using LibraryError = Validator::ValueType;

rapidjson::SizeType rapidjson_size(const auto& container) {
  return static_cast<rapidjson::SizeType>(container.size());
}

/// Draft-07 takes 256.0 for an integer and draft-04 does not, so it is handed over as one.
bool emit_number(const Json& number, auto& handler) {
  if (number.is_number_unsigned()) return handler.Uint64(number.get<std::uint64_t>());
  const auto value = number.get<double>();
  const bool whole =
      number.is_number_integer() || (value == std::floor(value) && std::abs(value) < 9e18);
  return whole ? handler.Int64(number.get<std::int64_t>()) : handler.Double(value);
}

/// Hands `value` to a RapidJSON handler as events, for as long as `go_on` says so.
bool emit(const Json& value, auto& handler, const auto& go_on) {
  if (value.is_object()) {
    if (!handler.StartObject()) return false;
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
      if (!handler.Key(key.data(), rapidjson_size(key), true) || !emit(member, handler, go_on))
        return false;
    }
    return handler.EndObject(rapidjson_size(value)) && go_on();
  }
  if (value.is_array()) {
    if (!handler.StartArray()) return false;
    for (const Json& item : value) {
      if (!go_on() || !emit(item, handler, go_on)) return false;
    }
    return handler.EndArray(rapidjson_size(value));
  }
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    return handler.String(text.data(), rapidjson_size(text), true);
  }
  if (value.is_number()) return emit_number(value, handler);
  return value.is_boolean() ? handler.Bool(value.get<bool>()) : handler.Null();
}

rapidjson::Document to_library(const Json& value) {
  rapidjson::Document document;
  auto generate = [&](auto& handler) { return emit(value, handler, [] { return true; }); };
  document.Populate(generate);
  return document;
}

std::size_t count_errors(const LibraryError& errors) {
  std::size_t count = 0;
  for (const auto& member : errors.GetObject()) {
    count += member.value.IsArray() ? member.value.Size() : 1;
  }
  return count;
}

std::string rapidjson_text(const LibraryError& value) {
  return {value.GetString(), value.GetStringLength()};
}

struct Located {
  const Json* value;
  std::string place;
};

/// What a reference of the library's, such as "#/files/0", names in `root`.
Located locate(const Json& root, const LibraryError& reference) {
  const rapidjson::Pointer pointer(reference.GetString(), reference.GetStringLength());
  Located found{&root, ""};
  for (std::size_t i = 0; i < pointer.GetTokenCount(); ++i) {
    const auto& token = pointer.GetTokens()[i];
    const std::string key(token.name, token.length);
    if (found.value->is_array() && token.index < found.value->size()) {
      found.value = &(*found.value)[token.index];
    } else if (found.value->contains(key)) {
      found.value = &(*found.value)[key];
    }
    found.place += (i == 0 ? "" : "/") + key;
  }
  return found;
}

/// The library knows no formats. `date-time` is the one that the report schemas use.
void find_date_times(const Json& schema, const std::string& place,
                     std::vector<std::string>& places) {
  if (find_string(schema, "format") == "date-time") places.push_back(place);
  const Json& properties = find(schema, "properties");
  for (const auto& [key, property] : properties.items()) {
    find_date_times(property, place.empty() ? key : fmt::format("{}/{}", place, key), places);
  }
}

}  // namespace

class SchemaCheck::Compiled {
 public:
  Compiled(const Json& schema, const Json& root)
      : rules_(to_draft4(schema, root)), compiled_(to_library(rules_)) {
    if (!compiled_.GetError().ObjectEmpty()) {
      throw invalid_input("it has a pattern that the schema library cannot read");
    }
    find_date_times(rules_, "", date_times_);
  }

  void check(const Json& document, std::vector<Violation>& violations) const {
    Validator validator(compiled_);
    validator.SetValidateFlags(rapidjson::kValidateContinueOnErrorFlag);
    emit(document, validator, [&] { return count_errors(validator.GetError()) < kMostErrors; });
    collect(validator.GetError(), document, violations);
    for (const std::string& place : date_times_) {
      const Json& value = find(document, place);
      if (value.is_string() && !is_date_time(value.get_ref<const std::string&>())) {
        violations.push_back(word_schema_fault({"format", place, value, rules_}));
      }
    }
  }

  bool accepts(const Json& document) const {
    Validator validator(compiled_);
    return emit(document, validator, [] { return true; }) && validator.IsValid();
  }

 private:
  void collect(const LibraryError& errors, const Json& document,
               std::vector<Violation>& violations) const {
    for (const auto& member : errors.GetObject()) {
      collect_keyword(rapidjson_text(member.name), member.value, document, violations);
    }
  }

  void collect_keyword(const std::string& keyword, const LibraryError& error, const Json& document,
                       std::vector<Violation>& violations) const {
    if (violations.size() >= kMostErrors) return;
    if (error.IsArray()) {
      for (const auto& each : error.GetArray())
        collect_keyword(keyword, each, document, violations);
      return;
    }
    if (keyword == "allOf") {
      for (const auto& part : error["errors"].GetArray()) collect(part, document, violations);
      return;
    }
    const Located instance = locate(document, error["instanceRef"]);
    SchemaFault fault{keyword, instance.place, *instance.value,
                      *locate(rules_, error["schemaRef"]).value};
    if (keyword == "required") {
      for (const auto& key : error["missing"].GetArray()) {
        fault.key = rapidjson_text(key);
        violations.push_back(word_schema_fault(fault));
      }
      return;
    }
    if (keyword == "additionalProperties") fault.key = rapidjson_text(error["disallowed"]);
    violations.push_back(word_schema_fault(fault));
  }

  Json rules_;
  QuickSchema compiled_;
  std::vector<std::string> date_times_;
};

SchemaCheck::SchemaCheck(const Json& schema, const std::string& origin) {
  try {
    Json unconditional = schema;
    if (schema.contains("if") && schema.contains("then")) {
      if_ = std::make_shared<Compiled>(schema["if"], schema);
      then_ = std::make_shared<Compiled>(schema["then"], schema);
      unconditional.erase("then");
    }
    always_ = std::make_shared<Compiled>(unconditional, schema);
  } catch (const Error& error) {
    throw invalid_input(fmt::format("cannot use the schema {}: {}", origin, error.what()),
                        "`ecocompute schema energy` prints a valid schema to start from.");
  }
}

std::vector<Violation> SchemaCheck::check(const Json& document) const {
  std::vector<Violation> violations;
  always_->check(document, violations);
  if (if_ && if_->accepts(document)) then_->check(document, violations);
  std::ranges::stable_sort(violations, {}, &Violation::place);
  // A wrong type and a wrong value at one place come to the same sentence.
  const auto same = [](const Violation& a, const Violation& b) {
    return describe(a) == describe(b);
  };
  // NOLINTNEXTLINE(modernize-use-ranges): clang 14, which the fuzzers may use, fails on subranges
  violations.erase(std::unique(violations.begin(), violations.end(), same), violations.end());
  return violations;
}

namespace {

struct SchemaComplaint {
  std::string message;
  std::string remedy;
};

/// "Do not quantize" and "do_not_quantize" become the same.
std::string bare_letters(std::string_view text) {
  std::string letters = lower(text);
  std::erase_if(letters, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return letters;
}

/// Only another spelling of the same word is offered: FP8 is close to FP16, and is not it.
SchemaComplaint word_enum(const SchemaFault& fault) {
  const Json& allowed = find(fault.rules, "enum");
  const std::string typed = bare_letters(fault.value.is_string() ? fault.value.get<std::string>()
                                                                 : json_excerpt(fault.value));
  SchemaComplaint wording{json_excerpt(fault.value) + " is not allowed"};
  std::vector<std::string> spellings;
  for (const Json& option : allowed) {
    spellings.push_back(json_excerpt(option));
    const std::string letters =
        bare_letters(option.is_string() ? option.get<std::string>() : spellings.back());
    if (letters == typed || letters.ends_with("/" + typed) ||
        (typed == "depends" && letters == "uncertain")) {
      wording.remedy = "write " + spellings.back();
      return wording;
    }
  }
  wording.remedy =
      fmt::format("write {}{}", spellings.size() > 1 ? "one of " : "", fmt::join(spellings, ", "));
  if (fault.place.ends_with("precision") || fault.place == "gpu_arch") {
    wording.remedy += ", or mark the report +ext if it is none of them";
  }
  return wording;
}

std::string type_remedy(const Json& value, const std::vector<std::string>& types) {
  const auto takes = [&](const char* type) { return std::ranges::count(types, type) > 0; };
  if (value.is_null()) return "give the value, or leave the key out if it is optional";
  if (value.is_string()) {
    const std::string text = lower(trim(value.get_ref<const std::string&>()));
    const auto number = parse_number(text);
    if (number && (takes("number") || (takes("integer") && *number == std::floor(*number)))) {
      return fmt::format("write {}, without quotes", *number);
    }
    if (takes("boolean") && (text == "true" || text == "false")) {
      return "write " + text + ", without quotes";
    }
    if (takes("number") || takes("integer")) {
      return "write digits alone, with a point for decimals and no unit or quotes";
    }
  }
  if (value.is_primitive() && takes("string")) return "put it in quotes";
  if (value.is_number() && takes("integer")) return "write a whole number";
  return "see `ecocompute schema` for what belongs here";
}

SchemaComplaint word_type(const SchemaFault& fault) {
  std::vector<std::string> types;
  for (const Json& type : find(fault.rules, "type")) {
    if (type.is_string()) types.push_back(type.get<std::string>());
  }
  return {fmt::format("{} is not of type {}", json_excerpt(fault.value), fmt::join(types, " or ")),
          type_remedy(fault.value, types)};
}

SchemaComplaint word_required(const SchemaFault& fault) {
  std::vector<std::string> unknown_keys;
  for (const auto& [key, value] : fault.value.items()) {
    if (key.size() <= 2 * fault.key.size() && !find(fault.rules, "properties").contains(key)) {
      unknown_keys.push_back(key);
    }
  }
  const auto likely = closest_match(fault.key, unknown_keys);
  return {fmt::format("the required key '{}' is missing", fault.key),
          likely ? fmt::format("add it, or rename '{}'", excerpt(*likely)) : "add it"};
}

SchemaComplaint word_limit(const SchemaFault& fault) {
  const std::string& keyword = fault.keyword;
  const bool exclusive = keyword.starts_with("exclusive");
  const bool low = keyword.starts_with("min") || keyword == "exclusiveMinimum";
  const std::string bound = low ? "minimum" : "maximum";
  const std::string limit = json_excerpt(find(fault.rules, exclusive ? bound : keyword));
  const std::string value = json_excerpt(fault.value);
  if (exclusive || keyword == bound) {
    return {fmt::format("{} is {} the {} of {}", value, low ? "below" : "above",
                        exclusive ? "exclusive " + bound : bound, limit),
            "check the value and its unit"};
  }
  const char* things = keyword.ends_with("Length") ? "characters" : "items";
  return {fmt::format("{} has too {} {}", value, low ? "few" : "many", things),
          fmt::format("give at {} {}", low ? "least" : "most", limit)};
}

SchemaComplaint word(const SchemaFault& fault) {
  const std::string& keyword = fault.keyword;
  if (keyword == "enum" || (keyword == "type" && fault.rules.contains("enum"))) {
    return word_enum(fault);
  }
  if (keyword == "type") return word_type(fault);
  if (keyword == "required") return word_required(fault);
  if (keyword.starts_with("min") || keyword.starts_with("max") ||
      keyword.starts_with("exclusive")) {
    return word_limit(fault);
  }
  if (keyword == "additionalProperties") {
    return {fmt::format("the key '{}' is not allowed", excerpt(fault.key)), "remove it"};
  }
  const std::string value = json_excerpt(fault.value);
  if (keyword == "pattern") {
    return {value + " has the wrong form", "match " + json_excerpt(find(fault.rules, "pattern"))};
  }
  if (keyword == "format") {
    return {value + " is not a date-time",
            "write a real day and time with its zone, as in \"2026-06-15T10:30:00Z\""};
  }
  return {fmt::format("{} breaks the schema's '{}'", value, keyword), "compare it with the schema"};
}

}  // namespace

Violation word_schema_fault(const SchemaFault& fault) {
  auto [message, remedy] = word(fault);
  return {kSchemaClause, excerpt(fault.place, 200), std::move(message), std::move(remedy)};
}

}  // namespace ecocompute
