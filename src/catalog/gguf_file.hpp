// A GGUF file's header, read without llama.cpp: for files that another program loads.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file/files.hpp"
#include "catalog/gguf_weights.hpp"

namespace ecocompute {

struct GgufFile {
  GgufWeights weights;
  /// The keys that hold whole numbers, without the architecture: "block_count", "expert_count".
  std::map<std::string, double> counts;
};

/// Reads the header, along with those of the other parts if the file is split. Returns nothing if a
/// part is missing, damaged or not a GGUF file.
std::optional<GgufFile> read_gguf_file(const fs::path& path);

/// All parts of "NAME-00001-of-0000N.gguf", in order; for any other name, that name alone.
std::vector<std::string> parts_of_split_gguf(const std::string& any_part);

}  // namespace ecocompute
