#include "validate/schema_wording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "report/excerpt.hpp"

namespace ecocompute {
namespace {

struct Wording {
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
Wording word_enum(const SchemaFault& fault) {
  const Json& allowed = find(fault.rules, "enum");
  const std::string typed = bare_letters(fault.value.is_string() ? fault.value.get<std::string>()
                                                                 : excerpt_of(fault.value));
  Wording wording{excerpt_of(fault.value) + " is not allowed"};
  std::vector<std::string> spellings;
  for (const Json& option : allowed) {
    spellings.push_back(excerpt_of(option));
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

Wording word_type(const SchemaFault& fault) {
  std::vector<std::string> types;
  for (const Json& type : find(fault.rules, "type")) {
    if (type.is_string()) types.push_back(type.get<std::string>());
  }
  return {fmt::format("{} is not of type {}", excerpt_of(fault.value), fmt::join(types, " or ")),
          type_remedy(fault.value, types)};
}

Wording word_required(const SchemaFault& fault) {
  std::vector<std::string> strangers;
  for (const auto& [key, value] : fault.value.items()) {
    if (key.size() <= 2 * fault.key.size() && !find(fault.rules, "properties").contains(key)) {
      strangers.push_back(key);
    }
  }
  const auto likely = closest_match(fault.key, strangers);
  return {fmt::format("the required key '{}' is missing", fault.key),
          likely ? fmt::format("add it, or rename '{}'", excerpt(*likely)) : "add it"};
}

Wording word_limit(const SchemaFault& fault) {
  const std::string& keyword = fault.keyword;
  const bool exclusive = keyword.starts_with("exclusive");
  const bool low = keyword.starts_with("min") || keyword == "exclusiveMinimum";
  const std::string bound = low ? "minimum" : "maximum";
  const std::string limit = excerpt_of(find(fault.rules, exclusive ? bound : keyword));
  const std::string value = excerpt_of(fault.value);
  if (exclusive || keyword == bound) {
    return {fmt::format("{} is {} the {} of {}", value, low ? "below" : "above",
                        exclusive ? "exclusive " + bound : bound, limit),
            "check the value and its unit"};
  }
  const char* things = keyword.ends_with("Length") ? "characters" : "items";
  return {fmt::format("{} has too {} {}", value, low ? "few" : "many", things),
          fmt::format("give at {} {}", low ? "least" : "most", limit)};
}

Wording word(const SchemaFault& fault) {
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
  const std::string value = excerpt_of(fault.value);
  if (keyword == "pattern") {
    return {value + " has the wrong form", "match " + excerpt_of(find(fault.rules, "pattern"))};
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
