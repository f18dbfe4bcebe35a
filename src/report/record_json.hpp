// A Measurement under the one vocabulary that our JSON and all our tables share.
#pragma once

#include <string>
#include <vector>

#include "core/json.hpp"
#include "core/verdict.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// Every field, with null for what is unknown, and what follows from them.
Json measurement_to_json(const record::Measurement& measurement);

/// Takes the fields that `object` has with the right type, and leaves the others.
void read_fields(const Json& object, record::Measurement& measurement);

/// The same as cells of a table: lists and versions are text, and the interval is two columns.
Json measurement_to_cells(const record::Measurement& measurement);

/// `columns`, followed by those of the vocabulary that it lacks.
std::vector<std::string> with_shared_columns(std::vector<std::string> columns);

/// Older exports show that a result was withheld only by calling a clear interval uncertain.
void heed_recommendation(std::string_view stated, record::Measurement& measurement);

}  // namespace ecocompute
