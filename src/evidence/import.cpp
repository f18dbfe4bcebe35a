#include "evidence/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "evidence/copies.hpp"
#include "evidence/other_tools/other_tools.hpp"
#include "evidence/questions.hpp"
#include "evidence/result_store.hpp"
#include "evidence/run_columns.hpp"
#include "evidence/run_table.hpp"
#include "io/text_file.hpp"
#include "report/document.hpp"
#include "report/report_facts.hpp"
#include "report/session_doubts.hpp"
#include "report/session_file.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestTable = std::size_t{64} << 20;

bool has_table_extension(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  return extension == ".csv" || extension == ".tsv";
}

/// As `list --format flat` prints them.
Intake intake_of_list(const Json& reports, const std::string& origin,
                      const IntakeOptions& options) {
  Intake all;
  NameCache names;
  std::set<std::string> notes;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    Intake one =
        intake_of_report(reports[i], fmt::format("{}, report {}", origin, i + 1), options, names);
    std::ranges::move(one.rows, std::back_inserter(all.rows));
    for (const auto& reason : one.passed_over)
      all.passed_over.push_back(fmt::format("report {}: {}", i + 1, reason));
    notes.insert(one.notes.begin(), one.notes.end());
  }
  all.notes.assign(notes.begin(), notes.end());
  return all;
}

Intake intake_of_file(const fs::path& file, bool named, const IntakeOptions& options,
                      SessionDoubts& doubts) {
  const std::string origin = file.string();
  const std::string bytes = read_bytes(
      file,
      std::max(kLargestTable, document_limits::kJsonBytes * document_limits::scale_for(origin)));
  const std::string text = decode_text(bytes, origin);
  if (is_tools_result(text)) return intake_of_tool(text, origin, options);
  if (const ImportOptions& stated = options.stated;
      named &&
      (stated.cards || !(stated.gpu + stated.model + stated.precision + stated.engine).empty())) {
    throw usage_error(
        "--gpu, --cards, --model, --precision and --engine are for other tools' results, unlike " +
            origin,
        "A table says these in its columns.");
  }
  if (syntax_of(file) == Syntax::detect) {
    if (is_run_table(text) || (named && has_table_extension(file)))
      return intake_of_table(text, origin, options);
    if (!named) return {.passed_over = {"it is not a table of runs"}};
  }
  Json document = parse_document(bytes, origin, syntax_of(file)).value;
  if (document.is_array() && !document.empty() && kind_of(document[0]) == DocumentKind::flat)
    return intake_of_list(document, origin, options);
  const DocumentKind kind = kind_of(document);
  if (kind == DocumentKind::session)
    return intake_of_session(session_from_json(document, origin), origin, options);
  if (kind == DocumentKind::other || find_string(document, "format"))
    return {.passed_over = {"it is not a session, a report or a table of runs"}};
  NameCache names;
  doubts.add_to(document, file);
  return intake_of_report(document, origin, options, names);
}

ImportOutcome import_file(const fs::path& store, const fs::path& file, bool named,
                          const IntakeOptions& options, SessionDoubts& doubts) {
  ImportOutcome outcome{.file = file};
  try {
    auto [rows, passed_over, notes] = intake_of_file(file, named, options, doubts);
    if (named && rows.empty()) {
      throw invalid_input(
          fmt::format("{} holds no measurement: {}", file.string(), passed_over.at(0)),
          "The store takes only what was measured.");
    }
    const std::size_t found = rows.size();
    outcome.questions = questions_on(rows);
    outcome.speed_only = found > 0 && std::ranges::none_of(rows, [](const auto& row) {
                           return row.joules_per_token.has_value();
                         });
    NameCache names;
    std::erase_if(rows, [&](const record::Measurement& row) {
      std::vector<Observation> flat;
      return !row.own() && row.compares_energy() &&
             repeats_bundled(add_observation(flat, record::Measurement(row)), names);
    });
    const std::string source = fs::weakly_canonical(fs::absolute(file));
    for (record::Measurement& row : rows) row.source.file = source;
    if (std::ranges::any_of(rows, [](const record::Measurement& row) {
          return !row.own() && row.source.credit.empty() && row.source.doi.empty();
        })) {
      notes.emplace_back("it names nobody to credit; add a column `credit` or `doi`");
    }
    if (std::ranges::any_of(rows, [](const record::Measurement& row) {
          return row.own() && !(row.source.credit.empty() && row.source.doi.empty());
        })) {
      notes.emplace_back("it gives credit, yet counts as your machine; else use --as-published");
    }
    outcome.added = store_measurements(store, std::move(rows));
    outcome.already_stored = found - outcome.added;
    if (named && (has_table_extension(file) || outcome.speed_only) &&
        count_stored_from(store, source) > found) {
      notes.emplace_back(
          "rows that it had before are still stored, and count as further runs. If you corrected "
          "it, `ecocompute forget` it and import it again");
    }
    outcome.passed_over = std::move(passed_over);
    outcome.notes = std::move(notes);
  } catch (const Error& error) {
    outcome.error = error;
  }
  return outcome;
}

bool holds_a_cell(const fs::directory_entry& entry) {
  std::error_code not_a_cell;
  return fs::exists(entry.path() / "cell.json", not_a_cell);
}

/// Notes and logs lie in the same folders, and are passed over without a word.
bool may_be_tools_result(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  if (std::ranges::count(split(".jsonl .md .txt .log", ' '), extension) == 0) return false;
  try {
    return is_tools_result(read_text(file, kLargestTable));
  } catch (const Error&) {
    return false;
  }
}

void collect_files(const fs::path& folder, std::vector<fs::path>& files) {
  // A session holds all that its reports do.
  if (fs::exists(folder / kSessionFileName)) {
    files.push_back(folder / kSessionFileName);
    return;
  }
  // A sweep's table only repeats its cells' sessions.
  const bool is_sweep = std::ranges::any_of(fs::directory_iterator(folder), holds_a_cell);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.') || path.filename() == kSuperseded) continue;
    if (is_sweep && path.filename() == "results.csv") continue;
    if (entry.is_directory() && !entry.is_symlink()) {
      collect_files(path, files);
    } else if (entry.is_regular_file() &&
               (has_table_extension(path) || syntax_of(path) != Syntax::detect ||
                may_be_tools_result(path))) {
      files.push_back(path);
    }
  }
}

std::vector<record::Measurement> content_of(const fs::path& input) {
  const bool named = !fs::is_directory(input);
  std::vector<fs::path> files(named ? 1 : 0, input);
  if (!named) collect_files(input, files);
  std::vector<record::Measurement> rows;
  SessionDoubts doubts;
  for (const fs::path& file : files) {
    try {
      for (auto& row : intake_of_file(file, named, {.refuse_impossible = false}, doubts).rows)
        rows.emplace_back(std::move(row)).source.file = file;
    } catch (const Error&) {
      continue;  // Its rows can still be found by its path.
    }
  }
  return rows;
}

}  // namespace

std::vector<ImportOutcome> import_into(const fs::path& store, const fs::path& input) {
  return import_with(store, input, {});
}

std::vector<ImportOutcome> import_with(const fs::path& store, const fs::path& input,
                                       const ImportOptions& options) {
  SessionDoubts doubts;
  if (!fs::is_directory(input)) return {import_file(store, input, true, {options}, doubts)};
  std::vector<fs::path> files;
  collect_files(input, files);
  if (files.empty()) {
    return {{.file = input,
             .error = unreadable_input(input.string() + " holds no session, report or table")}};
  }
  std::ranges::sort(files);
  std::vector<ImportOutcome> outcomes;
  outcomes.reserve(files.size());
  for (const fs::path& file : files)
    outcomes.push_back(import_file(store, file, false, {options}, doubts));
  return outcomes;
}

std::size_t forget(const fs::path& store, const std::string& input) {
  if (trim(input).empty()) throw usage_error("an empty name is no file or session");
  std::error_code no_path;
  const bool exists = fs::exists(input, no_path);
  Forgetting what{.file = fs::weakly_canonical(fs::absolute(input), no_path),
                  .session_id = input == kUndated ? "" : input};
  if (exists) what.content = content_of(input);
  const std::size_t removed = forget_stored(store, what);
  if (removed > 0 || exists) return removed;
  throw unreadable_input(fmt::format("{} is no file, and no stored row came from it", input),
                         "`ecocompute list --all` shows the sessions' ids.");
}

}  // namespace ecocompute
