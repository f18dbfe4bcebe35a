// What people call formats: other spellings, such as "q4km", and loose words, such as "4-bit".
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/setting_error.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {

/// The one format that the text spells, as "q4km" and "i1-Q4_K_M" spell Q4_K_M.
std::optional<Precision> spelt_format(std::string_view typed);

/// The formats that the text may mean. A bare width, such as "4-bit", stands for the usual formats
/// of that width in `engine`, or in any engine if that is empty or has none. The result is empty
/// for a text that names no format that is known here.
std::vector<Precision> format_meanings(std::string_view typed, const Engine& engine = {});

/// The width of a word that tells nothing else, such as "4-bit" or "int4".
std::optional<int> bare_width(std::string_view typed);

/// The only meaning, or the one that the engine's own tools take by default.
std::optional<Precision> conventional_meaning(std::span<const Precision> meanings,
                                              const Engine& engine);

/// "'q8' is read as Q8_0."
std::string reading_note(std::string_view typed, std::string_view meaning);

/// The error for a word with several meanings in a setting that takes one format.
SettingError several_meanings(const char* setting, std::string_view typed,
                              std::span<const Precision> meanings);

/// Whether the text names a real format of which nothing is known here, such as "exl2" or "4.5bpw".
bool is_uncovered_format(std::string_view typed);

}  // namespace ecocompute
