// The named values that the routes and tools take. One table gives their schemas, and turns them
// into the Arguments that the command line would have made.
#pragma once

#include <string>
#include <vector>

#include "core/arguments.hpp"
#include "core/json.hpp"

namespace ecocompute {

struct Parameter {
  enum class Kind { text, size, number, count, texts, counts };

  std::string name;
  /// The setting that it gives. Of several names for one setting, the first in the table wins.
  std::string flag;
  Kind kind = Kind::text;
  std::string description;
  /// For the schemas; whatever reads the setting checks it.
  std::vector<std::string> choices;
};

using ParameterTable = std::vector<Parameter>;

/// What the evidence can speak of, for the tables' choices.
struct Vocabulary {
  std::vector<std::string> architectures;
  std::vector<std::string> precisions;
};

ParameterTable estimate_parameters(const Vocabulary& vocabulary);
ParameterTable optimize_parameters(const Vocabulary& vocabulary);

/// In the part of JSON Schema that OpenAPI 3.0 and draft 7 share.
Json parameter_schema(const Parameter& parameter);

struct GivenParameters {
  Arguments arguments;
  /// On names that were ignored.
  std::vector<std::string> notes;
};

/// `values` is an object. Null, and 0 for a count, leave a setting out; a number may come as text.
/// Throws a usage error for a value of the wrong type.
GivenParameters read_parameters(const Json& values, const ParameterTable& table);

/// A message written for the command line, with "--params-b" turned into "`params_b`".
std::string with_parameter_names(std::string message, const ParameterTable& table);

}  // namespace ecocompute
