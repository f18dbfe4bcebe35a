// What is made to be shared passes through here: pages, reports, tables, bundles and comments. It
// leaves with no secret, no folder of the user's and no host's name.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace ecocompute {

/// Returns a hub id or a tag as it is, but only the last part of a path or a URL.
std::string shareable_model_name(std::string_view model);

/// Removes secrets and host names from a warning, an error or a log. Of each absolute path, only
/// the last part stays.
std::string shareable_text(std::string_view text);

/// Applies the two functions above to the fields of a report, a session or a row that need them.
Json shareable_document(Json document);

}  // namespace ecocompute
