// Random weights in a real model's shape: as fast as the real model, with nothing to download.
#pragma once

#include <string>
#include <string_view>

namespace llama_worker {

inline constexpr std::string_view kSyntheticPrefix = "synthetic:";
/// Marks such a file, and survives quantizing.
inline constexpr const char* kSyntheticKey = "ecocompute.synthetic";

/// Writes an F16 GGUF file in a shape of data/shapes.json, the same bytes every time.
void write_synthetic(const std::string& shape, const std::string& out);

}  // namespace llama_worker
