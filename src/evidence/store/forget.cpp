#include "evidence/store/forget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "evidence/copies.hpp"
#include "evidence/input_files.hpp"
#include "evidence/store/file.hpp"

namespace ecocompute {
namespace {

/// Chooses entries, and then removes them all at once.
class Removal {
 public:
  explicit Removal(StoreFile& store) : store_(store) {}

  bool empty() const { return entry_ids_.empty(); }

  /// Returns whether any source has this path, or lies below it.
  bool choose_path(const fs::path& path) {
    if (path.empty()) return false;
    // Every path in the folder sorts between these two, as '0' follows '/'.
    const std::string first = (path / "").string();
    const std::string end = first.substr(0, first.size() - 1) + "0";
    const std::vector<std::int64_t> ids =
        store_.numbers("SELECT id FROM sources WHERE path = ? OR (path >= ? AND path < ?)",
                       path.string(), first, end);
    choose_sources(ids);
    return !ids.empty();
  }

  void choose_files(const std::vector<InputContent>& files) {
    std::vector<const InputContent*> unknown;
    std::set<std::string> fingerprints;
    for (const InputContent& file : files) {
      const SourceFile& source = file.source;
      if (choose_path(source.path) || !fingerprints.insert(source.fingerprint).second) continue;
      unknown.push_back(&file);
      choose_sources(sources_before_move(store_, source));
      choose_sources(store_.numbers("SELECT id FROM sources WHERE path = '' AND fingerprint = ?",
                                    source.fingerprint));
    }
    if (!unknown.empty()) choose_untraced_copies(unknown);
  }

  void choose_session(const std::string& session_id) {
    // This word only stands in for an id, and unrelated files share it.
    if (session_id == kUndated) return;
    std::vector<StoreEntry> entries =
        store_.entries("row_id IN (SELECT row_id FROM entries WHERE session_id = ?)", session_id);
    for (const std::span<StoreEntry> row : split_into_rows(entries)) {
      if (merge_entries(row).session_id != session_id) continue;
      for (const StoreEntry& entry : row) choose(entry.id, entry.row_id);
    }
  }

  Forgotten remove() {
    Forgotten forgotten;
    std::set<std::int64_t> sources;
    std::set<std::int64_t> other_sources;
    for (const std::int64_t row_id : row_ids_) {
      std::vector<StoreEntry> row = store_.entries("row_id = ?", row_id);
      const auto goes = [&](const StoreEntry& entry) { return entry_ids_.contains(entry.id); };
      const bool listed = !is_hidden(row);
      if (listed) ++(std::ranges::all_of(row, goes) ? forgotten.removed : forgotten.kept);
      for (const StoreEntry& entry : row) {
        if (goes(entry)) {
          sources.insert(entry.source_id);
        } else if (listed) {
          other_sources.insert(entry.source_id);
        }
      }
    }
    for (const std::int64_t id : other_sources) {
      SQLite::Statement& path =
          store_.query("SELECT path FROM sources WHERE id = ? AND path != ''", id);
      while (path.executeStep()) forgotten.other_files.insert(path.getColumn(0).getString());
    }
    for (const std::int64_t id : entry_ids_) store_.execute("DELETE FROM entries WHERE id = ?", id);
    for (const std::int64_t id : sources) {
      store_.execute(
          "DELETE FROM sources WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM entries WHERE source_id "
          "= ?1)",
          id);
    }
    return forgotten;
  }

 private:
  void choose(std::int64_t entry_id, std::int64_t row_id) {
    entry_ids_.insert(entry_id);
    row_ids_.insert(row_id);
  }

  void choose_sources(const std::vector<std::int64_t>& source_ids) {
    for (const std::int64_t id : source_ids) {
      SQLite::Statement& entries =
          store_.query("SELECT id, row_id FROM entries WHERE source_id = ?", id);
      while (entries.executeStep())
        choose(entries.getColumn(0).getInt64(), entries.getColumn(1).getInt64());
    }
  }

  /// Earlier versions of the store took no fingerprints. So a row of theirs is known by its figures
  /// if they recorded no file for it, or one of the same name that is gone.
  void choose_untraced_copies(const std::vector<const InputContent*>& files) {
    std::set<fs::path> names;
    for (const InputContent* file : files) names.insert(fs::path(file->source.path).filename());
    std::vector<std::int64_t> source_ids;
    SQLite::Statement& sources =
        store_.query("SELECT id, path FROM sources WHERE fingerprint IS NULL");
    while (sources.executeStep()) {
      const std::string path = sources.getColumn(1).getString();
      if (path.empty() || (names.contains(fs::path(path).filename()) && is_gone(path)))
        source_ids.push_back(sources.getColumn(0).getInt64());
    }
    if (source_ids.empty()) return;
    CopyIndex content;
    for (const InputContent* file : files) {
      for (const Measurement& row : file->imported.rows) content.add(row);
    }
    for (const std::int64_t id : source_ids) {
      for (const StoreEntry& entry : store_.entries("source_id = ?", id)) {
        if (content.find(entry.measurement)) choose(entry.id, entry.row_id);
      }
    }
  }

  StoreFile& store_;
  std::set<std::int64_t> entry_ids_;
  std::set<std::int64_t> row_ids_;
};

/// Removes the entries that `choose` picks. Returns nothing if it picks none.
std::optional<Forgotten> remove_chosen(const fs::path& store,
                                       const std::function<void(Removal&)>& choose) {
  std::optional<Forgotten> forgotten;
  if (!fs::exists(store)) return forgotten;
  write_store_file(store, [&](StoreFile& file) {
    Removal removal(file);
    choose(removal);
    if (!removal.empty()) forgotten = removal.remove();
  });
  return forgotten;
}

constexpr const char* kWhereIdsAre = "`ecocompute list --all` shows the sessions' ids.";

}  // namespace

Forgotten forget(const fs::path& store, const std::string& name) {
  if (trim(name).empty())
    throw usage_error("the name of the file or session is empty",
                      "Name the file that was imported, or a session's id.");
  const bool is_path = !is_gone(name);
  std::vector<InputContent> files;
  if (is_path) {
    SessionDoubts doubts;
    for (const InputFile& file : find_input_files(name))
      files.push_back(read_input_file(file, {.refuse_impossible = false}, doubts));
  }
  const auto forgotten = remove_chosen(store, [&](Removal& removal) {
    std::error_code has_no_name;
    const bool is_source =
        removal.choose_path(fs::weakly_canonical(fs::absolute(name), has_no_name));
    removal.choose_files(files);
    if (!is_path && !is_source) removal.choose_session(name);
  });
  if (forgotten || is_path) return forgotten.value_or(Forgotten());
  throw unreadable_input(fmt::format("{} is not a file, and no stored row came from it", name),
                         kWhereIdsAre);
}

Forgotten forget_session(const fs::path& store, const std::string& session_id) {
  const auto forgotten =
      remove_chosen(store, [&](Removal& removal) { removal.choose_session(session_id); });
  if (forgotten) return *forgotten;
  throw unreadable_input(fmt::format("no stored row is from the session {}", session_id),
                         kWhereIdsAre);
}

}  // namespace ecocompute
