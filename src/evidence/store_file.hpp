// The store's SQLite file: its formats, and a Measurement as one of its rows.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstdint>
#include <string>

#include "core/error.hpp"
#include "io/files.hpp"
#include "record/measurement.hpp"

namespace ecocompute {

/// In today's format, to which an older file is brought in one transaction. An older file that
/// cannot be written is read from a copy. Throws unreadable_input for a newer one.
SQLite::Database open_store_to_read(const fs::path& path);

/// Holds the write lock from its start, and undoes everything unless it is committed.
struct StoreWriting {
  explicit StoreWriting(const fs::path& path);

  SQLite::Database database;
  SQLite::Transaction transaction;
};

struct StoredRow {
  std::int64_t id = 0;
  record::Measurement measurement;
};

/// `rest` follows "FROM observations". The columns have the names of for_each_field, and there are
/// `file`, `coverage`, and `figure` for the main figure.
SQLite::Statement select_rows(SQLite::Database& database, const std::string& rest);
/// Nothing, and the statement reset, after the last.
std::optional<StoredRow> next_row(SQLite::Statement& selection);

class RowWriter {
 public:
  explicit RowWriter(SQLite::Database& database);
  /// Replaces the row `id`, or adds one if that is 0. Returns its id.
  std::int64_t write(const record::Measurement& row, std::int64_t id = 0);

 private:
  SQLite::Database& database_;
  SQLite::Statement statement_;
};

Error store_error(const fs::path& path, const char* action, const SQLite::Exception& fault);

}  // namespace ecocompute
