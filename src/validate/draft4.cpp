#include "validate/draft4.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "formats/document.hpp"

namespace ecocompute {
namespace {

constexpr int kMostSubschemas = 5000;

Json one_key_object(const char* key, Json value) {
  Json object;
  object[key] = std::move(value);
  return object;
}

Json either(Json first, Json second) {
  return one_key_object("anyOf", Json::array({std::move(first), std::move(second)}));
}

void require(bool sound, const std::string& key, const Json& value) {
  if (!sound) throw invalid_input(fmt::format("'{}' cannot be {}", key, json_excerpt(value)));
}

class Rewriter {
 public:
  explicit Rewriter(const Json& root) : root_(root) {}

  Json rewrite(const Json& schema) {
    if (++count_ > kMostSubschemas || depth_ > document_limits::kDepth) {
      throw invalid_input("it refers to itself, or is too large");
    }
    if (schema.is_boolean()) {
      return schema.get<bool>() ? Json::object() : one_key_object("not", Json::object());
    }
    require(schema.is_object(), "a schema", schema);
    ++depth_;
    Json result =
        schema.contains("$ref") ? rewrite(resolve_reference(schema["$ref"])) : keywords(schema);
    --depth_;
    return result;
  }

 private:
  const Json& resolve_reference(const Json& reference) const {
    const std::string text = reference.is_string() ? reference.get<std::string>() : "";
    try {
      if (text.starts_with('#')) return root_.at(Json::json_pointer(text.substr(1)));
    } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): refused below
    }
    throw invalid_input("its reference " + json_excerpt(reference) + " is not into the same file");
  }

  Json keywords(const Json& schema) {
    Json result = Json::object();
    Json also = Json::array();
    for (const auto& [key, value] : schema.items()) {
      if (Json rule = newer_rule(schema, key, value); !rule.is_null()) {
        also.push_back(std::move(rule));
      } else if (Json kept = draft4_value(key, value); !kept.is_null()) {
        result[key] = std::move(kept);
      }
    }
    // In place where it can be: behind allOf, the library is slower and its errors are nested.
    for (Json& rule : also) {
      if (rule.size() == 1 && !result.contains(rule.begin().key())) {
        result.update(rule);
      } else {
        result["allOf"].push_back(std::move(rule));
      }
    }
    return result;
  }

  /// What a keyword of draft-06 or -07 means, as a draft-04 schema; null for any other.
  Json newer_rule(const Json& schema, const std::string& key, const Json& value) {
    if (key == "const") return one_key_object("enum", Json::array({value}));
    if (is_one_of(key, {"exclusiveMinimum", "exclusiveMaximum"}) && value.is_number()) {
      return Json{{key == "exclusiveMinimum" ? "minimum" : "maximum", value}, {key, true}};
    }
    if (key == "contains") {
      return one_key_object("not",
                            {{"type", "array"}, {"items", one_key_object("not", rewrite(value))}});
    }
    if (key == "dependencies") return dependency_rules(value);
    if (is_one_of(key, {"then", "else"}) && schema.contains("if")) {
      Json condition = rewrite(schema["if"]);
      return either(key == "then" ? one_key_object("not", condition) : condition, rewrite(value));
    }
    return nullptr;
  }

  /// Null for a keyword that only annotates. That includes `default`, which the library would
  /// take in place of a required key.
  Json draft4_value(const std::string& key, const Json& value) {
    if (is_one_of(key, {"additionalProperties", "additionalItems"}) && value.is_boolean()) {
      return value;
    }
    if (is_one_of(key, {"allOf", "anyOf", "oneOf"}) || (key == "items" && value.is_array())) {
      require(value.is_array() && !value.empty(), key, value);
      return rewrite_each(value);
    }
    if (is_one_of(key, {"not", "items", "additionalProperties", "additionalItems"})) {
      return rewrite(value);
    }
    if (is_one_of(key, {"properties", "patternProperties"})) {
      require(value.is_object(), key, value);
      return rewrite_each(value);
    }
    if (is_one_of(key, {"propertyNames", "prefixItems", "unevaluatedProperties", "unevaluatedItems",
                        "dependentRequired", "dependentSchemas", "minContains", "maxContains"})) {
      throw invalid_input(fmt::format("its keyword '{}' is not supported", key));
    }
    if (is_one_of(key, {"enum", "required"})) {
      require(value.is_array(), key, value);
    } else if (key.starts_with("min") || key.starts_with("max") || key == "multipleOf") {
      require(value.is_number(), key, value);
    } else if (!is_one_of(key, {"type", "pattern", "uniqueItems", "exclusiveMinimum",
                                "exclusiveMaximum", "format"})) {
      return nullptr;
    }
    return value;
  }

  /// Draft-04 has the keyword, but the library follows a null pointer when it reports a breach.
  Json dependency_rules(const Json& dependencies) {
    require(dependencies.is_object(), "dependencies", dependencies);
    Json rules = Json::object();
    for (const auto& [key, needs] : dependencies.items()) {
      const Json has_key{{"type", "object"}, {"required", Json::array({key})}};
      rules["allOf"].push_back(
          either(one_key_object("not", has_key),
                 rewrite(needs.is_array() ? one_key_object("required", needs) : needs)));
    }
    return rules;
  }

  Json rewrite_each(Json schemas) {
    for (Json& schema : schemas) schema = rewrite(schema);
    return schemas;
  }

  const Json& root_;
  int count_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Json to_draft4(const Json& schema, const Json& root) {
  const std::string draft = find_string(root, "$schema").value_or("draft-07");
  if (!contains(draft, "draft-07") && !contains(draft, "draft-06") &&
      !contains(draft, "draft-04")) {
    throw invalid_input(fmt::format("it is written in {}, not in draft-07", excerpt(draft)));
  }
  return Rewriter(root).rewrite(schema);
}

}  // namespace ecocompute
