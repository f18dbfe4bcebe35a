// The verdict on one document: an energy.json, a flat report or a session.json.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "formats/document.hpp"
#include "formats/report_reader.hpp"
#include "validate/findings.hpp"

namespace ecocompute {

class SchemaCheck;

/// The conformance level to check for: `core` is level B, and `dataset_eligible` is level C.
enum class Profile { core, dataset_eligible };

/// "v1.1-core" or "dataset-eligible".
const char* name_of(Profile profile);
/// Reads a profile's name in any letter case. Throws a usage error for an unknown name.
Profile parse_profile(std::string_view name);

/// The level that a document reaches. After the first, these are the protocol's levels A, B and C.
enum class Verdict { schema_invalid, schema_valid, protocol_conformant, dataset_eligible };

const char* name_of(Verdict verdict);

struct ValidationOptions {
  Profile profile = Profile::core;
  /// A schema of the user's, to check against in place of the built-in one.
  const SchemaCheck* schema = nullptr;
};

struct Validation {
  /// A document of no known kind is checked as an energy.json.
  DocumentKind kind = DocumentKind::energy;
  /// The format and its version, such as "ecocompute-energy/1.3".
  std::string version;
  Verdict verdict = Verdict::schema_invalid;
  /// All that stands between the document and the profile's level.
  RuleFindings findings;

  ExitCode exit_code() const;
};

/// Traces are looked for in `folder`. Without one no file is opened, a note says so, and level C
/// is out of reach. Safe on many threads. Throws unreadable_input past a limit.
Validation validate(const Document& document, const ValidationOptions& options = {},
                    const std::optional<fs::path>& folder = {});

/// For commands that go on to use the document: throws invalid_input, naming `origin` and every
/// error, if it failed its schema.
void require_schema_valid(const Validation& validation, const std::string& origin);

/// The object that `validate --json` prints for the report called `name`.
Json validation_to_json(const Validation& validation, const std::string& name, Profile profile);

// What is worth saying of a flat report that has passed its schema.

/// Notes figures that are implausible or disagree. It adds no violations, as the flat format has no
/// rule beyond its schema.
void note_flat_inconsistencies(const Json& report, RuleFindings& findings);

}  // namespace ecocompute
