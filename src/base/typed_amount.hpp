// Amounts as people type them into a setting: "32k", "24GB", "250 W", "50M".
#pragma once

#include <string>
#include <string_view>

namespace ecocompute {

/// The text as a plain number in the setting's own unit, which the end of its name tells: "32k" is
/// 32768 for "context-length". Any other text is returned as it is.
std::string plain_amount(std::string_view setting, const std::string& text);

/// Whether the setting's numbers may be typed with a unit.
bool takes_a_unit(std::string_view setting);

}  // namespace ecocompute
