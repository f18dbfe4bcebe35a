// Checks a document against a JSON Schema, which is level A of the protocol. RapidJSON's validator
// does the checking, and its errors are put into our own words.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "validate/findings.hpp"

namespace ecocompute {

/// A compiled schema. Once it is made, `check` may run on many threads.
class SchemaCheck {
 public:
  /// The check stops soon after this many: more would help nobody, and could fill the memory.
  static constexpr std::size_t kMostErrors = 100;

  /// Throws invalid_input, naming `origin`, for a schema that cannot be applied in full.
  SchemaCheck(const Json& schema, const std::string& origin);

  std::vector<Violation> check(const Json& document) const;

 private:
  class Compiled;

  std::shared_ptr<const Compiled> always_;
  /// A top-level if and then are run apart, so that all the errors of `then` show.
  std::shared_ptr<const Compiled> if_;
  std::shared_ptr<const Compiled> then_;
};

// Turns one of the validator's errors into a sentence with a remedy.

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
