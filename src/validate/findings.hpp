// What the checks have to say about one report.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace ecocompute {

inline constexpr const char* kSchemaClause = "schema";
/// The clause for a rule that the file format demands, and that has no number in the protocol.
inline constexpr const char* kFormatClause = "format";

struct Violation {
  /// The protocol's section, such as "4.2.1". 4.5.4, 4.7.x and 4.C are the reference validator's.
  std::string clause;
  /// The path of the value at fault, such as "results/basis". It is empty for the whole document.
  std::string place;
  std::string message;
  std::string remedy;
};

struct RuleFindings {
  std::vector<Violation> violations;
  /// Remarks that are worth knowing, but do not keep the report from any level.
  std::vector<std::string> notes;

  void violate(std::string clause, std::string place, std::string message, std::string remedy) {
    violations.push_back(
        {std::move(clause), std::move(place), std::move(message), std::move(remedy)});
  }
  void note(std::string text) { notes.push_back(std::move(text)); }
};

/// `[§CLAUSE] text` and a line with the fix, or for the schema `text (at a/b/0)`: the two forms
/// that programs written for the reference validator expect.
std::string describe(const Violation& violation);

/// Turns "results/basis" into "results.basis".
std::string dotted_place(std::string_view place);

}  // namespace ecocompute
