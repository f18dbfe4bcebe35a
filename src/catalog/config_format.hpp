// How a checkpoint's config.json says that it was quantized.
#pragma once

#include <string>
#include <string_view>

#include "base/json.hpp"

namespace ecocompute {

/// The format's name, or the method's where the format is not known here. It is empty for a
/// checkpoint that is not quantized.
std::string format_in_config(const Json& config);

/// Whether format_in_config reads this key among the quantizer's settings.
bool tells_format(std::string_view key);

}  // namespace ecocompute
