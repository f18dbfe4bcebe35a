// Turns one of the validator's errors into a sentence with a remedy.
#pragma once

#include <string>

#include "core/json.hpp"
#include "validate/findings.hpp"

namespace ecocompute {

struct SchemaFault {
  /// The keyword that failed, such as "enum".
  std::string keyword;
  std::string place;
  const Json& value;
  /// The part of the schema that holds the keyword.
  const Json& rules;
  /// For `required` and `additionalProperties`: the key in question.
  std::string key;
};

Violation word_schema_fault(const SchemaFault& fault);

}  // namespace ecocompute
