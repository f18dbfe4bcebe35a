#include "evidence/store/writing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "evidence/copies.hpp"
#include "evidence/store/file.hpp"
#include "formats/import/imported_rows.hpp"
#include "formats/session_file.hpp"

namespace ecocompute {
namespace {

/// A key that is equal for a file's new row and for the earlier row that it corrects.
std::string correction_key(const Measurement& row, NameCache& names) {
  const Conditions& of = row.conditions;
  // A resumed session has a new time, and is still the same measurement.
  const bool whole_arm = row.source.coverage == Coverage::whole_arm;
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", pooling_key(of, {Aspect::card}),
                     names.card(of.gpu_model).id, of.params_b.value_or(0), row.session_id, row.arm,
                     whole_arm ? "" : row.timestamp);
}

bool has_same_fields(const Measurement& a, const Measurement& b) {
  bool same = true;
  for_each_field(
      [&](const char*, const auto& ours, const auto& theirs) { same = same && ours == theirs; }, a,
      b);
  return same;
}

/// One file on its way into the store.
struct FileUpdate {
  struct NewRow {
    Measurement* measurement = nullptr;
    /// It takes the place of one of the file's earlier rows.
    bool corrects = false;
  };

  FileRows* file = nullptr;
  std::int64_t source_id = 0;
  /// The rows that the store does not have from this file yet.
  std::vector<NewRow> new_rows;
  /// The file's earlier entries that are still stored, though it holds them no more.
  std::vector<StoreEntry> left;
  std::set<std::int64_t> replaced_row_ids;
  /// The ids of the rows that the file holds now.
  std::set<std::int64_t> row_ids;
  StoreChange change;
};

class StoreUpdate {
 public:
  explicit StoreUpdate(StoreFile& store)
      : store_(store), last_row_id_(store.numbers("SELECT max(row_id) FROM entries").at(0)) {}

  std::vector<StoreChange> apply(std::vector<FileRows>& files) {
    std::vector<FileUpdate> updates;
    updates.reserve(files.size());
    // Every correction comes first, so that no new row is taken for a copy of one that goes.
    for (FileRows& file : files) remove_corrected(updates.emplace_back(FileUpdate{.file = &file}));
    load_possible_copies(updates);
    for (FileUpdate& update : updates) {
      for (const FileUpdate::NewRow& row : update.new_rows) add(row, update);
    }
    std::vector<StoreChange> changes;
    changes.reserve(updates.size());
    for (FileUpdate& update : updates) changes.push_back(finish(update));
    return changes;
  }

 private:
  std::int64_t find_or_add_source(const SourceFile& file) {
    const std::vector<std::int64_t> unchanged = store_.numbers(
        "SELECT id FROM sources WHERE path = ?1 AND fingerprint = ?2 AND "
        "(path = '' OR id = (SELECT max(id) FROM sources WHERE path = ?1))",
        file.path, file.fingerprint);
    if (!unchanged.empty()) return unchanged[0];
    store_.execute("INSERT INTO sources (path, fingerprint) VALUES (?, ?)", file.path,
                   file.fingerprint);
    const std::int64_t id = store_.numbers("SELECT last_insert_rowid()").at(0);
    // Among many equal files only the first looks, or their cost would be quadratic.
    if (!file.path.empty() && fingerprints_.insert(file.fingerprint).second) {
      for (const std::int64_t moved : sources_before_move(store_, file)) {
        store_.execute("UPDATE entries SET source_id = ? WHERE source_id = ?", id, moved);
        store_.execute("DELETE FROM sources WHERE id = ?", moved);
      }
    }
    return id;
  }

  /// The entries that were stored before from the same path, or from a pipe with the same content.
  std::vector<StoreEntry> earlier_entries(const FileUpdate& update) {
    const FileRows& file = *update.file;
    std::vector<StoreEntry> entries =
        file.source.path.empty()
            ? store_.entries("source_id = ?", update.source_id)
            : store_.entries("source_id IN (SELECT id FROM sources WHERE path = ?)",
                             file.source.path);
    // An import does not replace the entries that say that a session was measured on this machine.
    const bool measured = !file.rows.empty() && file.rows[0].source.origin == Origin::measured;
    std::erase_if(entries, [&](const StoreEntry& entry) {
      return !measured && entry.measurement.source.origin == Origin::measured;
    });
    return entries;
  }

  void remove_corrected(FileUpdate& update) {
    std::vector<Measurement>& rows = update.file->rows;
    if (update.file->empty()) return;
    update.source_id = find_or_add_source(update.file->source);
    if (!source_ids_.insert(update.source_id).second) {
      update.change.already_stored = rows.size();
      return;
    }
    std::vector<StoreEntry> earlier = earlier_entries(update);
    if (earlier.empty()) {
      for (Measurement& row : rows) update.new_rows.push_back({&row});
      return;
    }

    std::multimap<std::pair<std::string, double>, StoreEntry*> unmatched;
    for (StoreEntry& entry : earlier) {
      const Measurement& row = entry.measurement;
      unmatched.emplace(std::pair(correction_key(row, names_), main_figure(row)), &entry);
    }
    // For each key that the file has now, the places in `new_rows` of its changed rows.
    std::map<std::string, std::vector<std::size_t>> changed;
    for (Measurement& row : rows) {
      const std::string key = correction_key(row, names_);
      std::vector<std::size_t>& places = changed[key];
      const auto [first, end] = unmatched.equal_range({key, main_figure(row)});
      const auto same = std::find_if(first, end, [&](const auto& old) {
        return has_same_fields(old.second->measurement, row);
      });
      if (same == end) {
        places.push_back(update.new_rows.size());
        update.new_rows.push_back({&row});
      } else {
        keep_unchanged(*same->second, update);
        unmatched.erase(same);
      }
    }
    for (const Measurement& run : update.file->failed_runs) changed[correction_key(run, names_)];
    // A pipe has no name, so it is never the same file again.
    if (update.file->source.path.empty()) return;
    for (const auto& [key, entry] : unmatched) {
      const auto corrections = changed.find(key.first);
      if (corrections == changed.end()) {
        update.left.push_back(std::move(*entry));
        continue;
      }
      store_.remove(*entry);
      update.replaced_row_ids.insert(entry->row_id);
      if (std::vector<std::size_t>& places = corrections->second; !places.empty()) {
        update.new_rows[places.back()].corrects = true;
        places.pop_back();
      }
    }
  }

  void keep_unchanged(const StoreEntry& entry, FileUpdate& update) {
    if (entry.source_id != update.source_id)
      store_.execute("UPDATE entries SET source_id = ? WHERE id = ?", update.source_id, entry.id);
    update.row_ids.insert(entry.row_id);
    ++update.change.already_stored;
  }

  /// Loads only the rows whose figure is close to a new row's, so that a large store does not slow
  /// the import of a small file.
  void load_possible_copies(const std::vector<FileUpdate>& updates) {
    std::vector<double> figures;
    for (const FileUpdate& update : updates) {
      for (const auto& row : update.new_rows) figures.push_back(main_figure(*row.measurement));
    }
    copies_.reserve(figures.size());
    if (last_row_id_ == 0) return;
    std::ranges::sort(figures);
    std::set<std::int64_t> ids;
    for (auto first = figures.begin(); first != figures.end();) {
      auto last = std::adjacent_find(first, figures.end(),
                                     [](double a, double b) { return b - a > kCopyTolerance; });
      if (last == figures.end()) --last;
      for (const std::int64_t id :
           store_.numbers("SELECT row_id FROM entries WHERE figure BETWEEN ? AND ?",
                          *first - kCopyTolerance, *last + kCopyTolerance))
        ids.insert(id);
      first = last + 1;
    }
    for (const std::int64_t id : ids) {
      std::vector<StoreEntry> row = store_.entries("row_id = ?", id);
      remember(id, loaded_.emplace_back(std::move(merge_entries(row))));
    }
  }

  void remember(std::int64_t row_id, Measurement& row) {
    copies_.add(row);
    known_.emplace_back(row_id, &row);
  }

  /// An arm of one of our sessions is known by its id, and everything else only by its figures.
  void add(const FileUpdate::NewRow& new_row, FileUpdate& update) {
    Measurement& row = *new_row.measurement;
    const StoreFile::WholeArm arm = store_.whole_arm(row);
    const bool is_whole = row.source.coverage == Coverage::whole_arm;
    std::int64_t row_id = is_whole ? arm.row_id : 0;
    bool is_news = arm.row_id == 0 || (is_whole && row.n > arm.n);
    Measurement* original = nullptr;
    if (const auto number = row_id == 0 ? copies_.find(row) : std::nullopt) {
      std::tie(row_id, original) = known_[*number];
      is_news = is_whole && original->source.coverage == Coverage::one_run;
    }
    if (row_id == 0) row_id = ++last_row_id_;
    store_.add(row_id, update.source_id, update.file->source.is_session, row);
    if (original != nullptr) {
      fill_from_copy(*original, row);
    } else {
      remember(row_id, row);
    }
    if (!update.left.empty() || !update.replaced_row_ids.empty()) update.row_ids.insert(row_id);
    if (!new_row.corrects) ++(is_news ? update.change.added : update.change.already_stored);
  }

  StoreChange finish(FileUpdate& update) {
    StoreChange& change = update.change;
    std::set<std::int64_t> left_row_ids;
    for (const StoreEntry& entry : update.left) {
      // The file still holds this row, and says more or less of it than before.
      if (update.row_ids.contains(entry.row_id)) {
        store_.remove(entry);
        update.replaced_row_ids.insert(entry.row_id);
        if (change.already_stored > 0) --change.already_stored;
      } else {
        left_row_ids.insert(entry.row_id);
      }
    }
    change.left_from_before = left_row_ids.size();
    change.replaced = update.replaced_row_ids.size();
    for (const std::int64_t id : update.replaced_row_ids) {
      if (!update.row_ids.contains(id))
        change.held_elsewhere +=
            store_.numbers("SELECT 1 FROM entries WHERE row_id = ? LIMIT 1", id).size();
    }
    store_.execute(
        "DELETE FROM sources WHERE path = ? AND path != '' AND "
        "NOT EXISTS (SELECT 1 FROM entries WHERE source_id = sources.id)",
        update.file->source.path);
    return change;
  }

  StoreFile& store_;
  std::int64_t last_row_id_;
  NameCache names_;
  /// The sources and fingerprints of the files that this update has handled so far.
  std::set<std::int64_t> source_ids_;
  std::set<std::string> fingerprints_;
  CopyIndex copies_;
  /// Each row's id and content, by its number in `copies_`.
  std::vector<std::pair<std::int64_t, Measurement*>> known_;
  std::deque<Measurement> loaded_;
};

}  // namespace

FileRows measured_rows(const Session& session, const fs::path& folder) {
  return {.source = {.path = source_path(folder / kSessionFileName),
                     .fingerprint = session.id,
                     .is_session = true},
          .rows = complete_measurements(session)};
}

std::vector<StoreChange> store_files(const fs::path& store, std::vector<FileRows> files) {
  std::vector<StoreChange> changes(files.size());
  // Failed runs alone can change only a store that is there.
  const auto has_news = [&](const FileRows& file) {
    return !file.rows.empty() || (!file.empty() && fs::exists(store));
  };
  if (std::ranges::any_of(files, has_news))
    write_store_file(store, [&](StoreFile& file) { changes = StoreUpdate(file).apply(files); });
  return changes;
}

}  // namespace ecocompute
