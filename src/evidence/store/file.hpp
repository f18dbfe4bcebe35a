// The store's SQLite file, and the entries in it. A stored row has an entry for each source that
// holds it, and is put together from them when it is read.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/file/files.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

/// What one source says of one row.
struct StoreEntry {
  std::int64_t id = 0;
  std::int64_t row_id = 0;
  std::int64_t source_id = 0;
  /// Whether the source is the session itself, rather than a report or a table that repeats it.
  bool from_session = false;
  /// Whether this is a single run of an arm whose result over all runs is also stored.
  bool covered_by_whole_arm = false;
  Measurement measurement;
};

/// Splits `entries` into one span for each row. The entries of a row must be next to each other.
std::vector<std::span<StoreEntry>> split_into_rows(std::vector<StoreEntry>& entries);

/// Whether the row is a single run that is left out of the evidence, because the result of its
/// whole arm is stored.
bool is_hidden(std::span<const StoreEntry> row);

/// Merges the row's entries into the leading one, which takes the fields that it lacks and the
/// flags from the others, and returns its measurement.
Measurement& merge_entries(std::span<StoreEntry> row);

// The file while it is open. evidence/store/format.cpp describes its tables.

/// Runs SQL on the open store, and prepares each statement only once. The `values` of a method fill
/// in the statement's parameters.
class StoreFile {
 public:
  explicit StoreFile(SQLite::Database& database) : database_(database) {}

  /// Returns the statement with its parameters bound. The caller must step through it to its end.
  SQLite::Statement& query(const std::string& sql, const auto&... values) {
    SQLite::Statement& statement = statements_.try_emplace(sql, database_, sql).first->second;
    statement.reset();
    [[maybe_unused]] int index = 0;
    (statement.bind(++index, values), ...);
    return statement;
  }

  void execute(const std::string& sql, const auto&... values) { query(sql, values...).exec(); }

  /// Returns the first column of every row of the result.
  std::vector<std::int64_t> numbers(const std::string& sql, const auto&... values) {
    std::vector<std::int64_t> found;
    for (SQLite::Statement& statement = query(sql, values...); statement.executeStep();)
      found.push_back(statement.getColumn(0).getInt64());
    return found;
  }

  /// The entries that meet the SQL `condition`, ordered by row, with each row's oldest first.
  std::vector<StoreEntry> entries(const std::string& condition, const auto&... values) {
    return read_entries(query(select_entries(condition), values...));
  }

  void add(std::int64_t row_id, std::int64_t source_id, bool from_session,
           const Measurement& measurement);
  void remove(const StoreEntry& entry) { execute("DELETE FROM entries WHERE id = ?", entry.id); }

  /// The row that holds all runs of a measurement's arm, and the number of those runs. Both are 0
  /// if there is no such row.
  struct WholeArm {
    std::int64_t row_id = 0;
    int n = 0;
  };
  WholeArm whole_arm(const Measurement& measurement);

 private:
  static std::string select_entries(const std::string& condition);
  static std::vector<StoreEntry> read_entries(SQLite::Statement& statement);

  SQLite::Database& database_;
  std::unordered_map<std::string, SQLite::Statement> statements_;
};

// Both upgrade an older file first, and throw unreadable_input for a newer or a damaged one.

/// Does nothing if there is no file. An older one that cannot be written is read from a copy.
void read_store_file(const fs::path& path, const std::function<void(StoreFile&)>& read);

/// Makes the file if need be. All of `write` happens under the write lock, or nothing of it.
void write_store_file(const fs::path& path, const std::function<void(StoreFile&)>& write);

}  // namespace ecocompute
