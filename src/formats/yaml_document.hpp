// The YAML half of the document reader.
#pragma once

#include <string>

#include "formats/document.hpp"

namespace ecocompute {

/// Scalars are typed by the core schema of YAML 1.2, so `no` and dates stay text. Throws
/// unreadable_input with a cause that does not name the file.
Document parse_yaml(const std::string& text);

}  // namespace ecocompute
