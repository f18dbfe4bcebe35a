// A GGUF file's header, read without llama.cpp: for files that another program loads.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/gguf_weights.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct GgufFile {
  GgufWeights weights;
  /// The keys that hold whole numbers, without the architecture: "block_count", "expert_count".
  std::map<std::string, double> counts;
};

/// With the other parts of a split file. Nothing if one is missing, damaged or no GGUF file.
std::optional<GgufFile> read_gguf_file(const fs::path& path);

/// All parts of "NAME-00001-of-0000N.gguf", in order; for any other name, that name alone.
std::vector<std::string> parts_of_split_gguf(const std::string& any_part);

}  // namespace ecocompute
