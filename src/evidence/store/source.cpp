#include "evidence/store/source.hpp"

#include "evidence/store/file.hpp"

namespace ecocompute {

std::string source_path(const fs::path& file) {
  std::error_code has_no_name;
  const fs::path path = fs::canonical(file, has_no_name);
  return fs::is_regular_file(path, has_no_name) ? path.string() : "";
}

bool is_gone(const std::string& path) {
  std::error_code unknown;
  return fs::status(path, unknown).type() == fs::file_type::not_found;
}

std::vector<std::int64_t> sources_before_move(StoreFile& store, const SourceFile& file) {
  SQLite::Statement& sources = store.query(
      "SELECT id, path, id < (SELECT max(id) FROM sources WHERE path = found.path) "
      "FROM sources AS found WHERE fingerprint = ? AND path IS NOT ''",
      file.fingerprint);
  std::vector<std::int64_t> ids;
  while (sources.executeStep()) {
    // People rename a session's folder, and measure into its old name again.
    const bool displaced = file.is_session && sources.getColumn(2).getInt() != 0;
    if (displaced || is_gone(sources.getColumn(1).getString()))
      ids.push_back(sources.getColumn(0).getInt64());
  }
  return ids;
}

}  // namespace ecocompute
