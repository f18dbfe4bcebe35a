// Finds the files that hold results, and reads each with the reader that its content calls for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "evidence/store/source.hpp"
#include "formats/import/imported_rows.hpp"
#include "formats/session_doubts.hpp"

namespace ecocompute {

struct InputFile {
  fs::path path;
  /// Whether the user named the file, rather than a folder that it was found in.
  bool named = false;
  /// If this is not empty, `path` is a folder that cannot be searched, and this says why.
  std::string unreadable;
};

/// Returns `input` itself if it is not a folder. Otherwise returns the files in and below it that
/// may hold results, sorted by path.
std::vector<InputFile> find_input_files(const fs::path& input);

struct InputContent {
  /// The file's path and fingerprint. They are set whenever its bytes could be read, even if there
  /// is an error.
  SourceFile source;
  ImportedRows imported;
  std::optional<Error> error;
};

InputContent read_input_file(const InputFile& file, const RowReadingOptions& options,
                             SessionDoubts& doubts);

}  // namespace ecocompute
