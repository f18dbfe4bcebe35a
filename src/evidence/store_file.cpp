#include "evidence/store_file.hpp"

#include <SQLiteCpp/Backup.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include "core/text.hpp"
#include "record/names.hpp"

namespace ecocompute {
namespace {

constexpr int kStoreVersion = 2;
constexpr int kBusyTimeoutMs = 120'000;

// What is unknown is NULL. The file keeps SQLite's rollback journal, which unlike its write-ahead
// log also works in a home folder on a network.
constexpr const char* kSchema = R"(
CREATE TABLE observations (
  id INTEGER PRIMARY KEY, origin TEXT NOT NULL, session_id TEXT, timestamp TEXT,
  gpu_model TEXT, gpu_arch TEXT, num_gpus INTEGER NOT NULL, power_limit_w REAL, sensor TEXT,
  engine TEXT, stack_id TEXT, versions TEXT, options TEXT, model TEXT, params_b REAL, arm TEXT,
  precision TEXT, baseline TEXT, differs_in TEXT, batch_size INTEGER NOT NULL, rate REAL,
  prompt_tokens INTEGER, tokens INTEGER, "window" TEXT, thermal TEXT, n INTEGER NOT NULL,
  joules_per_token REAL, tokens_per_s REAL, baseline_tokens_per_s REAL, watts REAL,
  delta_percent REAL, interval_low REAL, interval_high REAL, perplexity REAL,
  perplexity_delta_percent REAL, flags TEXT, withheld TEXT, doi TEXT, credit TEXT, licence TEXT,
  file TEXT, coverage INTEGER NOT NULL,
  figure REAL AS (coalesce(joules_per_token, tokens_per_s)));
CREATE INDEX by_figure ON observations (figure);
CREATE INDEX by_session_and_arm ON observations (session_id, arm);
)";

constexpr const char* kColumnsOfVersion1 =
    "origin, session_id, timestamp, gpu_model, gpu_arch, num_gpus, engine, stack_id, versions, "
    "model, params_b, precision, baseline, batch_size, thermal, n, joules_per_token, "
    "delta_percent, interval_low, interval_high, tokens_per_s, baseline_tokens_per_s, watts, "
    "perplexity_delta_percent, flags";

/// Those that RowWriter fills, in its order.
std::vector<std::string> written_columns() {
  std::vector<std::string> names{"id"};
  const record::Measurement any;
  record::for_each_field(
      [&](std::string_view name, const auto&) {
        names.push_back(name == "confidence_interval" ? "interval_low" : fmt::format("[{}]", name));
        if (name == "confidence_interval") names.emplace_back("interval_high");
      },
      any);
  names.insert(names.end(), {"file", "coverage"});
  return names;
}

struct ColumnWriter {
  SQLite::Statement& statement;
  int index = 1;

  void operator()(const char*, const auto& field) { put(field); }

  void put(int value) { statement.bind(index++, value); }
  void put(double value) { statement.bind(index++, value); }
  void put(std::int64_t value) { statement.bind(index++, value); }
  void put(Joules energy) { put(energy.value()); }
  void put(Origin origin) { statement.bind(index++, name_of(origin)); }
  void put(const std::string& text) {
    text.empty() ? statement.bind(index++) : statement.bind(index++, text);
  }
  void put(const std::vector<std::string>& words) { put(fmt::to_string(fmt::join(words, ";"))); }
  template <typename Value>
  void put(const std::optional<Value>& value) {
    value ? put(*value) : statement.bind(index++);
  }
  void put(const std::optional<Interval>& interval) {
    put(interval ? std::optional(interval->low) : std::nullopt);
    put(interval ? std::optional(interval->high) : std::nullopt);
  }
};

struct ColumnReader {
  const SQLite::Column* next;

  void operator()(const char*, auto& field) {
    if (const SQLite::Column& column = *next++; !column.isNull()) get(column, field);
  }
  void operator()(const char*, std::string& text) {
    if (const char* cell = next++->getText(); *cell != 0) text.append(cell);
  }
  void operator()(const char* name, std::optional<Interval>& interval) {
    std::optional<double> low;
    std::optional<double> high;
    (*this)(name, low);
    (*this)(name, high);
    if (low && high) interval = {*low, *high};
  }

  using Cell = const SQLite::Column&;

  static void get(Cell cell, int& count) { count = cell.getInt(); }
  static void get(Cell cell, std::optional<int>& count) { count = cell.getInt(); }
  static void get(Cell cell, std::optional<double>& number) { number = cell.getDouble(); }
  static void get(Cell cell, std::optional<Joules>& energy) { energy = Joules(cell.getDouble()); }
  static void get(Cell cell, std::vector<std::string>& words) {
    words = split(cell.getText(), ';');
  }
  static void get(Cell cell, record::Coverage& coverage) {
    coverage = static_cast<record::Coverage>(cell.getInt());
  }
  static void get(Cell cell, Origin& origin) {
    const std::string_view name = cell.getText();
    for (const Origin each : {Origin::published, Origin::measured, Origin::imported}) {
      if (name == name_of(each)) origin = each;
    }
  }
};

int version_of(SQLite::Database& database, const fs::path& path) {
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  if (version > kStoreVersion) {
    throw unreadable_input(
        fmt::format("{} has format {}, from a newer ecocompute; this one reads {}", path.string(),
                    version, kStoreVersion),
        "Upgrade, or set ECOCOMPUTE_HOME to another folder.");
  }
  return version;
}

/// Version 1 kept "AWQ-INT4" apart from "AWQ_INT4".
void respell_precisions(SQLite::Database& database, const char* column) {
  std::vector<std::string> names;
  SQLite::Statement query(database, fmt::format("SELECT DISTINCT {} FROM observations", column));
  while (query.executeStep()) names.push_back(query.getColumn(0).getString());
  for (const std::string& name : names) {
    const std::string spelt = canonical_precision(name, "");
    if (spelt == name) continue;
    SQLite::Statement update(database,
                             fmt::format("UPDATE observations SET {0} = ? WHERE {0} = ?", column));
    update.bind(1, spelt);
    update.bind(2, name);
    update.exec();
  }
}

/// Inside a transaction.
void bring_up_to_date(SQLite::Database& database, const fs::path& path) {
  const int version = version_of(database, path);
  if (version == kStoreVersion) return;
  if (version == 1) database.exec("ALTER TABLE observations RENAME TO version_1");
  database.exec(kSchema);
  if (version == 1) {
    database.exec(fmt::format(
        "INSERT INTO observations ({0}, arm, [window], differs_in, coverage) "
        "SELECT {0}, nullif(arm, ''), energy_window, iif(precision = baseline, NULL, 'precision'), "
        "iif(whole_session, {1}, 0) FROM version_1 ORDER BY rowid; DROP TABLE version_1",
        kColumnsOfVersion1, static_cast<int>(record::Coverage::whole_arm)));
    for (const char* column : {"precision", "baseline"}) respell_precisions(database, column);
  }
  database.exec(fmt::format("PRAGMA user_version = {}", kStoreVersion));
}

SQLite::Database open_or_create(const fs::path& path) {
  fs::create_directories(fs::absolute(path).parent_path());
  return {path.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_NOMUTEX,
          kBusyTimeoutMs};
}

}  // namespace

SQLite::Database open_store_to_read(const fs::path& path) {
  // Writable where it can be, so that a killed writer's journal is rolled back.
  SQLite::Database database(path.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX,
                            kBusyTimeoutMs);
  if (version_of(database, path) == kStoreVersion) return database;
  try {
    SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
    bring_up_to_date(database, path);
    transaction.commit();
    return database;
  } catch (const SQLite::Exception& fault) {
    const int code = fault.getErrorCode();
    if (code != SQLITE_READONLY && code != SQLITE_CANTOPEN && code != SQLITE_FULL) throw;
  }
  SQLite::Database copy(":memory:", SQLite::OPEN_READWRITE);
  SQLite::Backup(copy, database).executeStep();
  bring_up_to_date(copy, path);
  return copy;
}

StoreWriting::StoreWriting(const fs::path& path)
    : database(open_or_create(path)),
      transaction(database, SQLite::TransactionBehavior::IMMEDIATE) {
  // Up to 32 MB, so that a large import does not write each page of an index many times.
  database.exec("PRAGMA cache_size = -32000");
  bring_up_to_date(database, path);
}

RowReader::RowReader(SQLite::Database& database, const std::string& rest)
    : statement_(database, fmt::format("SELECT {} FROM observations {}",
                                       fmt::join(written_columns(), ", "), rest)) {}

std::vector<StoredRow> RowReader::rows(std::size_t expected) {
  std::vector<StoredRow> rows;
  rows.reserve(expected);
  while (statement_.executeStep()) {
    while (std::ssize(columns_) < statement_.getColumnCount())
      columns_.push_back(statement_.getColumn(static_cast<int>(columns_.size())));
    auto& [id, row] = rows.emplace_back();
    id = columns_[0].getInt64();
    ColumnReader reader{&columns_[1]};
    record::for_each_field(reader, row);
    reader("file", row.source.file);
    reader("coverage", row.source.coverage);
  }
  statement_.reset();
  return rows;
}

// Unlike REPLACE or a plain INSERT, this needs no journal of its own beside the transaction's.
RowWriter::RowWriter(SQLite::Database& database)
    : database_(database),
      statement_(database,
                 fmt::format("INSERT OR FAIL INTO observations ({}) VALUES ({})",
                             fmt::join(written_columns(), ", "),
                             fmt::join(std::vector(written_columns().size(), '?'), ", "))) {}

std::int64_t RowWriter::write(const record::Measurement& row, std::int64_t id) {
  if (id != 0) database_.exec(fmt::format("DELETE FROM observations WHERE id = {}", id));
  ColumnWriter writer{statement_};
  writer.put(id == 0 ? std::nullopt : std::optional(id));
  record::for_each_field(writer, row);
  writer.put(row.source.file);
  writer.put(static_cast<int>(row.source.coverage));
  statement_.exec();
  statement_.reset();
  return database_.getLastInsertRowid();
}

Error store_error(const fs::path& path, const char* action, const SQLite::Exception& fault) {
  return unreadable_input(
      fmt::format("cannot {} the store {}: {}", action, path.string(), fault.what()),
      "Check its permissions and the free space. If it is damaged, move it away and import your "
      "session folders again.");
}

}  // namespace ecocompute
