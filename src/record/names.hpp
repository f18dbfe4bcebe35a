// One spelling for each precision and engine, however a file or a user wrote it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ecocompute {

/// FP16 and BF16, which every delta in advice is against.
bool is_16_bit(std::string_view precision);

/// "transformers" for its quantization libraries too; "llama.cpp" however it is spelt.
std::string canonical_engine(std::string_view name);
/// Upper case with underscores, under the name that `engine`'s rows use: FP8 is FP8_WO only in
/// transformers.
std::string canonical_precision(std::string_view name, std::string_view engine);
/// The engine that a precision belongs to; nothing for one that several have, such as AWQ.
std::optional<std::string> engine_of_precision(std::string_view name);

}  // namespace ecocompute
