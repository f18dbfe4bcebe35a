// The store's SQLite file: its formats, and a Measurement as one of its rows.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <cstdint>
#include <string>
#include <vector>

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

class RowReader {
 public:
  /// `rest` follows "FROM observations". The columns have the names of for_each_field, and there
  /// are `file`, `coverage`, and `figure` for the main figure.
  RowReader(SQLite::Database& database, const std::string& rest);

  /// Takes the parameters of `rest`.
  SQLite::Statement& statement() { return statement_; }
  /// Every row that is selected, with room for `expected`. It leaves the statement reset.
  std::vector<StoredRow> rows(std::size_t expected = 0);

 private:
  SQLite::Statement statement_;
  /// Each reads the current row. Making them anew for every row costs as much as reading it.
  std::vector<SQLite::Column> columns_;
};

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
