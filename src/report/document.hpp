// The one reader of structured files that users hand us.
#pragma once

#include "core/json.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// Throws unreadable_input if the file is missing, unparsable or past a limit.
Json read_document(const fs::path& path);

}  // namespace ecocompute
