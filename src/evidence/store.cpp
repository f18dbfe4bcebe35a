#include "evidence/store.hpp"

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "evidence/duplicates.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

constexpr int kStoreVersion = 1;
constexpr int kBusyTimeoutMs = 120'000;

// `visit_columns` takes the columns in this order. The file keeps SQLite's rollback journal,
// which unlike its write-ahead log also works in a home folder on a network.
constexpr const char* kSchema = R"(
CREATE TABLE observations (
  origin TEXT NOT NULL, session_id TEXT NOT NULL, arm TEXT NOT NULL, timestamp TEXT NOT NULL,
  gpu_model TEXT NOT NULL, gpu_arch TEXT NOT NULL, num_gpus INTEGER NOT NULL,
  engine TEXT NOT NULL, stack_id TEXT NOT NULL, versions TEXT NOT NULL,
  model TEXT NOT NULL, params_b REAL, precision TEXT NOT NULL, baseline TEXT NOT NULL,
  batch_size INTEGER NOT NULL, energy_window TEXT NOT NULL, thermal TEXT NOT NULL,
  n INTEGER NOT NULL, joules_per_token REAL NOT NULL, delta_percent REAL NOT NULL,
  interval_low REAL, interval_high REAL, tokens_per_s REAL, baseline_tokens_per_s REAL,
  watts REAL, perplexity_delta_percent REAL, flags TEXT NOT NULL,
  whole_session INTEGER NOT NULL);
CREATE INDEX by_energy ON observations (joules_per_token);
CREATE INDEX by_session ON observations (session_id, arm);
)";

template <typename Row, typename Visitor>
void visit_columns(Row& row, Visitor&& visit) {
  std::apply(
      [&](auto&... field) { (visit(field), ...); },
      std::tie(row.origin, row.session_id, row.arm, row.timestamp, row.gpu_model, row.gpu_arch,
               row.num_gpus, row.engine, row.stack_id, row.versions, row.model, row.params_b,
               row.precision, row.baseline, row.batch_size, row.window, row.thermal, row.n,
               row.joules_per_token, row.delta_percent, row.confidence_interval, row.tokens_per_s,
               row.baseline_tokens_per_s, row.watts, row.perplexity_delta_percent, row.flags));
}

struct ColumnWriter {
  SQLite::Statement& statement;
  int index = 1;

  void operator()(const std::string& text) { statement.bind(index++, text); }
  void operator()(int value) { statement.bind(index++, value); }
  void operator()(double value) { statement.bind(index++, value); }
  void operator()(Joules energy) { (*this)(energy.value()); }
  void operator()(Origin origin) { (*this)(std::string(name_of(origin))); }
  void operator()(const std::vector<std::string>& flags) {
    (*this)(fmt::to_string(fmt::join(flags, ";")));
  }
  void operator()(const std::optional<double>& value) {
    value ? statement.bind(index++, *value) : statement.bind(index++);
  }
  void operator()(const std::optional<Interval>& interval) {
    (*this)(interval ? std::optional(interval->low) : std::nullopt);
    (*this)(interval ? std::optional(interval->high) : std::nullopt);
  }
};

struct ColumnReader {
  SQLite::Statement& statement;
  int index = 0;

  SQLite::Column next() { return statement.getColumn(index++); }
  void operator()(std::string& text) { text = next().getText(); }
  void operator()(int& value) { value = next().getInt(); }
  void operator()(double& value) { value = next().getDouble(); }
  void operator()(Joules& energy) { energy = Joules(next().getDouble()); }
  void operator()(Origin& origin) {
    origin = next().getString() == name_of(Origin::measured) ? Origin::measured : Origin::imported;
  }
  void operator()(std::vector<std::string>& flags) { flags = split(next().getText(), ';'); }
  void operator()(std::optional<double>& value) {
    if (const SQLite::Column column = next(); !column.isNull()) value = column.getDouble();
  }
  void operator()(std::optional<Interval>& interval) {
    std::optional<double> low;
    std::optional<double> high;
    (*this)(low);
    (*this)(high);
    if (low && high) interval = {*low, *high};
  }
};

std::vector<Observation> fetch(SQLite::Statement& query) {
  std::vector<Observation> rows;
  while (query.executeStep()) visit_columns(rows.emplace_back(), ColumnReader{query});
  return rows;
}

/// False for a file that no writer has set up yet.
bool has_schema(SQLite::Database& database, const fs::path& path) {
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  if (version > kStoreVersion) {
    throw unreadable_input(
        fmt::format("{} has format {}, from a newer ecocompute; this one reads {}", path.string(),
                    version, kStoreVersion),
        "Upgrade, or set ECOCOMPUTE_HOME to another folder.");
  }
  return version > 0;
}

/// Whether the row belongs in the store, having removed what it replaces.
bool settle_with_session(SQLite::Database& database, const Observation& row, Standing standing) {
  if (standing == Standing::separate) return true;
  SQLite::Statement whole(
      database,
      "SELECT n, timestamp FROM observations WHERE session_id = ? AND arm = ? AND whole_session");
  whole.bind(1, row.session_id);
  whole.bind(2, row.arm);
  const bool stored = whole.executeStep();
  if (standing == Standing::part_of_session) return !stored;
  if (stored && std::pair(whole.getColumn(0).getInt(), whole.getColumn(1).getString()) >=
                    std::pair(row.n, row.timestamp)) {
    return false;
  }
  SQLite::Statement remove(database, "DELETE FROM observations WHERE session_id = ? AND arm = ?");
  remove.bind(1, row.session_id);
  remove.bind(2, row.arm);
  remove.exec();
  return true;
}

/// The stored rows that `rows` could be copies of, by energy.
std::multimap<double, Observation> possible_copies(SQLite::Database& database,
                                                   const std::vector<Observation>& rows) {
  const auto [least, most] = std::ranges::minmax_element(rows, {}, &Observation::joules_per_token);
  SQLite::Statement query(database,
                          "SELECT * FROM observations WHERE joules_per_token BETWEEN ? AND ?");
  query.bind(1, least->joules_per_token.value() - kCopyTolerance);
  query.bind(2, most->joules_per_token.value() + kCopyTolerance);
  std::multimap<double, Observation> found;
  for (Observation& row : fetch(query)) {
    const double joules = row.joules_per_token.value();
    found.emplace(joules, std::move(row));
  }
  return found;
}

bool has_copy(const std::multimap<double, Observation>& stored, const Observation& row) {
  const double joules = row.joules_per_token.value();
  return std::any_of(stored.lower_bound(joules - kCopyTolerance),
                     stored.upper_bound(joules + kCopyTolerance),
                     [&](const auto& entry) { return is_same_measurement(entry.second, row); });
}

std::size_t insert_new(SQLite::Database& database, const std::vector<Observation>& rows,
                       Standing standing) {
  // One of our sessions is known by its id; everything else only by its figures.
  const bool whole = standing == Standing::whole_session;
  auto stored = whole ? std::multimap<double, Observation>{} : possible_copies(database, rows);
  SQLite::Statement insert(
      database,
      "INSERT INTO observations VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
  std::size_t added = 0;
  for (const Observation& row : rows) {
    if (!settle_with_session(database, row, standing) || has_copy(stored, row)) continue;
    ColumnWriter writer{insert};
    visit_columns(row, writer);
    writer(whole ? 1 : 0);
    insert.exec();
    insert.reset();
    if (!whole) stored.emplace(row.joules_per_token.value(), row);
    ++added;
  }
  return added;
}

Error store_error(const fs::path& path, const char* action, const SQLite::Exception& fault) {
  return unreadable_input(
      fmt::format("cannot {} the store {}: {}", action, path.string(), fault.what()),
      "Check its permissions and the free space. If it is damaged, move it away and import your "
      "session folders again.");
}

}  // namespace

fs::path default_store_path() { return data_folder() / "store.sqlite"; }

std::vector<Observation> read_store(const fs::path& path) {
  if (!fs::exists(path)) return {};
  try {
    // Writable where it can be, so that a killed writer's journal is rolled back.
    SQLite::Database database(path.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_NOMUTEX,
                              kBusyTimeoutMs);
    if (!has_schema(database, path)) return {};
    SQLite::Statement query(database, "SELECT * FROM observations ORDER BY rowid");
    return fetch(query);
  } catch (const SQLite::Exception& fault) {
    throw store_error(path, "read", fault);
  }
}

std::size_t add_to_store(const fs::path& path, const std::vector<Observation>& rows,
                         Standing standing) {
  if (rows.empty()) return 0;
  fs::create_directories(fs::absolute(path).parent_path());
  try {
    SQLite::Database database(path.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE,
                              kBusyTimeoutMs);
    SQLite::Transaction transaction(database, SQLite::TransactionBehavior::IMMEDIATE);
    if (!has_schema(database, path)) {
      database.exec(fmt::format("{} PRAGMA user_version = {};", kSchema, kStoreVersion));
    }
    const std::size_t added = insert_new(database, rows, standing);
    transaction.commit();
    return added;
  } catch (const SQLite::Exception& fault) {
    throw store_error(path, "write", fault);
  }
}

}  // namespace ecocompute
