#include "evidence/import.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "evidence/from_results.hpp"
#include "evidence/from_table.hpp"
#include "io/text_file.hpp"
#include "report/document.hpp"
#include "report/report_facts.hpp"
#include "report/session_file.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestTable = std::size_t{64} << 20;

bool has_table_extension(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  return extension == ".csv" || extension == ".tsv";
}

Findings findings_of_session(const Json& document, const std::string& origin) {
  const Session session = session_from_json(document, origin);
  Findings findings{.rows = observations_of(session, Origin::imported),
                    .standing = session.id.empty() ? Standing::separate : Standing::whole_session};
  for (const Observation& row : findings.rows) {
    if (const auto fault = implausibility(row))
      throw invalid_input(fmt::format("{}, arm {}: {}", origin, row.arm, *fault));
  }
  if (findings.rows.empty()) findings.passed_over.emplace_back("the session measured no energy");
  return findings;
}

/// As `list --format flat` prints them.
Findings findings_of_list(const Json& reports, const std::string& origin) {
  Findings all;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    const Findings one =
        findings_of_report(reports[i], fmt::format("{}, report {}", origin, i + 1));
    all.rows.insert(all.rows.end(), one.rows.begin(), one.rows.end());
    for (const auto& reason : one.passed_over)
      all.passed_over.push_back(fmt::format("report {}: {}", i + 1, reason));
  }
  return all;
}

Findings findings_of_file(const fs::path& file, bool named) {
  const std::string origin = file.string();
  const std::string bytes = read_bytes(file, kLargestTable);
  if (syntax_of(file) == Syntax::detect) {
    const std::string text = decode_text(bytes, origin);
    if (is_run_table(text) || (named && has_table_extension(file)))
      return findings_of_table(text, origin);
    if (!named) return {.passed_over = {"it is not a table of runs"}};
  }
  const Json document = parse_document(bytes, origin, syntax_of(file)).value;
  if (document.is_array() && !document.empty() && kind_of(document[0]) == DocumentKind::flat)
    return findings_of_list(document, origin);
  const DocumentKind kind = kind_of(document);
  if (kind == DocumentKind::session) return findings_of_session(document, origin);
  if (kind == DocumentKind::other || find_string(document, "format"))
    return {.passed_over = {"it is not a session, a report or a table of runs"}};
  return findings_of_report(document, origin);
}

ImportOutcome import_file(const fs::path& store, const fs::path& file, bool named) {
  ImportOutcome outcome{.file = file};
  try {
    const Findings findings = findings_of_file(file, named);
    if (named && findings.rows.empty()) {
      throw invalid_input(
          fmt::format("{} holds no measured comparison: {}", file.string(),
                      findings.passed_over.at(0)),
          "The store takes only a quantized arm that was measured beside its baseline.");
    }
    outcome.added = add_to_store(store, findings.rows, findings.standing);
    outcome.already_stored = findings.rows.size() - outcome.added;
    outcome.passed_over = findings.passed_over;
  } catch (const Error& error) {
    outcome.error = error;
  }
  return outcome;
}

bool holds_a_cell(const fs::directory_entry& entry) {
  std::error_code not_a_cell;
  return fs::exists(entry.path() / "cell.json", not_a_cell);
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
    if (path.filename().string().starts_with('.')) continue;
    if (is_sweep && path.filename() == "results.csv") continue;
    if (entry.is_directory() && !entry.is_symlink()) {
      collect_files(path, files);
    } else if (entry.is_regular_file() &&
               (has_table_extension(path) || syntax_of(path) != Syntax::detect)) {
      files.push_back(path);
    }
  }
}

}  // namespace

std::vector<ImportOutcome> import_into(const fs::path& store, const fs::path& input) {
  if (!fs::is_directory(input)) return {import_file(store, input, true)};
  std::vector<fs::path> files;
  collect_files(input, files);
  if (files.empty()) {
    return {{.file = input,
             .error = unreadable_input(input.string() + " holds no session, report or table")}};
  }
  std::ranges::sort(files);
  std::vector<ImportOutcome> outcomes;
  outcomes.reserve(files.size());
  for (const fs::path& file : files) outcomes.push_back(import_file(store, file, false));
  return outcomes;
}

}  // namespace ecocompute
