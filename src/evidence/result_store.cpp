#include "evidence/result_store.hpp"

#include <SQLiteCpp/VariadicBind.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "evidence/copies.hpp"
#include "evidence/store_file.hpp"
#include "io/paths.hpp"
#include "report/session_file.hpp"

namespace ecocompute {
namespace {

using record::Coverage;
using record::Measurement;

/// Between pages the store is not locked, and one page fits a processor's cache.
constexpr std::size_t kRowsInAPage = 100;

void read_rows(const fs::path& path, const std::function<void(SQLite::Database&)>& read) {
  if (!fs::exists(path)) return;
  try {
    SQLite::Database database = open_store_to_read(path);
    read(database);
  } catch (const SQLite::Exception& fault) {
    throw store_error(path, "read", fault);
  }
}

std::size_t write_rows(const fs::path& path,
                       const std::function<std::size_t(SQLite::Database&)>& write) {
  try {
    StoreWriting writing(path);
    const std::size_t count = write(writing.database);
    writing.transaction.commit();
    return count;
  } catch (const SQLite::Exception& fault) {
    throw store_error(path, "write", fault);
  }
}

std::size_t execute(SQLite::Database& database, const std::string& sql, const auto&... values) {
  SQLite::Statement statement(database, sql);
  int index = 0;
  (statement.bind(++index, values), ...);
  return static_cast<std::size_t>(statement.exec());
}

/// Rows of one arm of a session under one workload; bind_arm fills it in.
constexpr const char* kSameArm =
    "WHERE session_id = ? AND arm = ? AND batch_size = ? AND coalesce(rate, 0) = ? AND "
    "coalesce(prompt_tokens = nullif(?, 0), 1) AND coalesce(tokens = nullif(?, 0), 1)";

void bind_arm(SQLite::Statement& statement, const Measurement& row) {
  const record::Conditions& of = row.conditions;
  SQLite::bind(statement, row.session_id, row.arm, of.batch_size, of.rate.value_or(0),
               of.prompt_tokens.value_or(0), of.tokens.value_or(0));
}

/// Rather than from a report or a table that repeats one.
bool is_from_session(const Measurement& row) {
  return row.source.origin == Origin::measured || row.source.file.ends_with(kSessionFileName);
}

/// The stored rows that `rows` could be copies of.
std::vector<StoredRow> possible_copies(SQLite::Database& database,
                                       const std::vector<Measurement>& rows) {
  if (rows.empty()) return {};
  const auto [least, most] = std::ranges::minmax_element(rows, {}, main_figure);
  RowReader query(database, "WHERE figure BETWEEN ? AND ?");
  SQLite::bind(query.statement(), main_figure(*least) - kCopiesLieWithin,
               main_figure(*most) + kCopiesLieWithin);
  return query.rows();
}

class Adding {
 public:
  explicit Adding(SQLite::Database& database)
      : database_(database),
        writer_(database),
        whole_arm_(database, fmt::format("{} AND coverage = {} LIMIT 1", kSameArm,
                                         static_cast<int>(Coverage::whole_arm))) {}

  std::size_t add(std::vector<Measurement> rows) {
    // An arm of one of our sessions is known by its id; everything else only by its figures.
    for (const Measurement& row : rows) {
      if (row.source.coverage == Coverage::whole_arm) add_whole_arm(row);
    }
    std::erase_if(rows, [&](const Measurement& row) {
      return row.source.coverage != Coverage::separate && find_whole_arm(row);
    });
    std::set<std::string> sessions;
    for (const Measurement& row : rows) {
      if (row.source.coverage == Coverage::one_run) sessions.insert(row.session_id);
    }
    add_unless_copies(std::move(rows));
    for (const std::string& session : sessions) share_doubts(session);
    return added_;
  }

 private:
  std::optional<StoredRow> find_whole_arm(const Measurement& row) {
    bind_arm(whole_arm_.statement(), row);
    std::vector<StoredRow> found = whole_arm_.rows();
    return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
  }

  void add_whole_arm(const Measurement& row) {
    if (auto stored = find_whole_arm(row)) {
      Measurement& kept = stored->measurement;
      const bool same = kept.n == row.n && (kept.timestamp >= row.timestamp ||
                                            std::abs(main_figure(kept) - main_figure(row)) < 1e-6);
      if (same && is_from_session(row) && !is_from_session(kept)) {
        Measurement original = row;
        original.source.file = kept.source.file;
        absorb(original, kept);
        writer_.write(original, stored->id);
      } else if (same && absorb(kept, row)) {
        writer_.write(kept, stored->id);
      }
      if (same || kept.n > row.n) return;
    }
    SQLite::Statement removal(database_, fmt::format("DELETE FROM observations {}", kSameArm));
    bind_arm(removal, row);
    removal.exec();
    writer_.write(row);
    ++added_;
  }

  void add_unless_copies(std::vector<Measurement> rows) {
    std::vector<StoredRow> stored = possible_copies(database_, rows);
    std::vector<std::pair<std::int64_t, Measurement*>> known;
    CopyIndex index(stored.size() + rows.size());
    const auto remember = [&](std::int64_t id, Measurement& row) {
      index.add(row);
      known.emplace_back(id, &row);
    };
    for (StoredRow& row : stored) remember(row.id, row.measurement);
    for (Measurement& row : rows) {
      if (const auto number = index.find(row)) {
        const auto [id, kept] = known[*number];
        if (absorb(*kept, row)) writer_.write(*kept, id);
      } else {
        remember(writer_.write(row), row);
        ++added_;
      }
    }
  }

  /// A report is written before the later runs, so it may not know that its session withheld the
  /// arm for one of those, or for one of the baseline's.
  void share_doubts(const std::string& session_id) {
    execute(database_, R"(
      WITH doubted AS (
        SELECT arm, baseline FROM observations WHERE session_id = ?1 AND instr(flags, ?2))
      UPDATE observations SET flags = coalesce(nullif(flags, '') || ';', '') || ?2
      WHERE session_id = ?1 AND coverage != ?3 AND NOT instr(coalesce(flags, ''), ?2)
        AND (arm IN (SELECT arm FROM doubted) OR EXISTS (SELECT 1 FROM doubted WHERE baseline IS NULL)))",
            session_id, kWithheld, static_cast<int>(Coverage::whole_arm));
  }

  SQLite::Database& database_;
  RowWriter writer_;
  RowReader whole_arm_;
  std::size_t added_ = 0;
};

/// Whether `stored` may have come from the file of `copy`, which was moved since or not recorded.
bool may_stem_from(const Measurement& stored, const Measurement& copy) {
  if (stored.source.origin == Origin::measured) return is_from_session(copy);
  std::error_code gone;
  return !fs::exists(stored.source.file, gone);
}

std::size_t remove_copies(SQLite::Database& database, const std::vector<Measurement>& content) {
  std::set<std::int64_t> ids;
  CopyIndex index(content.size());
  RowReader of_arm(database, kSameArm);
  for (const Measurement& row : content) {
    index.add(row);
    if (row.source.coverage != Coverage::whole_arm) continue;
    bind_arm(of_arm.statement(), row);
    for (const auto& [id, stored] : of_arm.rows()) {
      if (may_stem_from(stored, row)) ids.insert(id);
    }
  }
  for (const auto& [id, row] : possible_copies(database, content)) {
    const auto number = index.find(row);
    if (number && may_stem_from(row, content[*number])) ids.insert(id);
  }
  for (const std::int64_t id : ids) execute(database, "DELETE FROM observations WHERE id = ?", id);
  return ids.size();
}

}  // namespace

fs::path default_store_path() { return data_folder() / "store.sqlite"; }

fs::path store_path(const std::optional<fs::path>& chosen) {
  return chosen ? *chosen : default_store_path();
}

void for_each_stored(const fs::path& path, const std::function<void(Measurement&&)>& take) {
  read_rows(path, [&](SQLite::Database& database) {
    RowReader query(database, fmt::format("WHERE id > ? ORDER BY id LIMIT {}", kRowsInAPage));
    for (std::int64_t last = 0;;) {
      query.statement().bind(1, last);
      std::vector<StoredRow> page = query.rows(kRowsInAPage);
      for (StoredRow& row : page) take(std::move(row.measurement));
      if (page.size() < kRowsInAPage) return;
      last = page.back().id;
    }
  });
}

std::vector<Observation> read_store(const fs::path& path) {
  std::vector<Observation> rows;
  for_each_stored(path, [&](Measurement&& row) {
    if (row.compares_energy()) add_observation(rows, std::move(row)).stored = true;
  });
  return rows;
}

std::vector<Measurement> stored_setups(const fs::path& path) {
  std::vector<Measurement> rows;
  read_rows(path, [&](SQLite::Database& database) {
    RowReader query(database,
                    "WHERE id IN (SELECT min(id) FROM observations GROUP BY gpu_model, gpu_arch, "
                    "engine, precision)");
    for (StoredRow& row : query.rows()) rows.push_back(std::move(row.measurement));
  });
  return rows;
}

std::size_t store_measurements(const fs::path& path, std::vector<Measurement> rows) {
  if (rows.empty()) return 0;
  return write_rows(
      path, [&](SQLite::Database& database) { return Adding(database).add(std::move(rows)); });
}

std::size_t count_stored_from(const fs::path& path, const std::string& file) {
  std::size_t count = 0;
  read_rows(path, [&](SQLite::Database& database) {
    SQLite::Statement query(database, "SELECT count(*) FROM observations WHERE file = ?");
    query.bind(1, file);
    if (query.executeStep()) count = query.getColumn(0).getUInt();
  });
  return count;
}

std::size_t forget_stored(const fs::path& path, const Forgetting& what) {
  if (!fs::exists(path)) return 0;
  return write_rows(path, [&](SQLite::Database& database) {
    // Empty text matches nothing, as the columns are NULL instead.
    const std::string folder = what.file.empty() ? "" : (fs::path(what.file) / "").string();
    const std::size_t removed = execute(database,
                                        "DELETE FROM observations WHERE session_id = ?1 OR file = "
                                        "?2 OR (?3 != '' AND instr(file, ?3) = 1)",
                                        what.session_id, what.file, folder);
    return removed + remove_copies(database, what.content);
  });
}

}  // namespace ecocompute
