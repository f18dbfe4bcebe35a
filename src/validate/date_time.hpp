// JSON Schema's format date-time.
#pragma once

#include <string_view>

namespace ecocompute {

/// RFC 3339: a real day, a time with seconds, and a zone.
bool is_date_time(std::string_view text);

}  // namespace ecocompute
