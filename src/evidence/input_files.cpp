#include "evidence/input_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/file/text_file.hpp"
#include "base/file/user_file.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "formats/document.hpp"
#include "formats/import/other_tools.hpp"
#include "formats/import/run_columns.hpp"
#include "formats/import/run_table.hpp"
#include "formats/report_reader.hpp"
#include "formats/session_file.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestTable = std::size_t{64} << 20;

bool has_table_extension(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  return extension == ".csv" || extension == ".tsv";
}

/// Reads an array of flat reports, as `list --format flat` prints it.
ImportedRows import_report_list_rows(const Json& reports, const std::string& origin,
                                     const RowReadingOptions& options) {
  ImportedRows all;
  NameCache names;
  std::set<std::string> notes;
  for (std::size_t i = 0; i < reports.size(); ++i) {
    ImportedRows one =
        import_report_rows(reports[i], fmt::format("{}, report {}", origin, i + 1), options, names);
    std::ranges::move(one.rows, std::back_inserter(all.rows));
    for (const auto& reason : one.passed_over)
      all.passed_over.push_back(fmt::format("report {}: {}", i + 1, reason));
    notes.insert(one.notes.begin(), one.notes.end());
  }
  all.notes.assign(notes.begin(), notes.end());
  return all;
}

ImportedRows import_file_rows(const InputFile& input, const RowReadingOptions& options,
                              SessionDoubts& doubts, SourceFile& source) {
  const fs::path& file = input.path;
  const bool named = input.named;
  const std::string origin = file.string();
  const std::string bytes = read_bytes(
      file,
      std::max(kLargestTable, document_limits::kJsonBytes * document_limits::limit_scale(origin)));
  source.fingerprint = sha256(bytes);
  const std::string text = decode_text(bytes, origin);
  if (is_tools_result(text)) return import_tool_rows(text, origin, options);
  if (const ImportOptions& stated = options.stated;
      named &&
      (stated.cards || !(stated.gpu + stated.model + stated.precision + stated.engine).empty())) {
    throw usage_error(
        "--gpu, --cards, --model, --precision and --engine are only for the results of other "
        "tools, and not for " +
            origin,
        "Leave them out. A session or a report already states these things, and a table states "
        "them in its columns.");
  }
  if (syntax_by_extension(file) == Syntax::detect) {
    if (is_run_table(text) || (named && has_table_extension(file)))
      return import_table_rows(text, origin, options);
    if (!named) return {.passed_over = {"it is not a table of runs"}};
  }
  Json document = parse_document(bytes, origin, syntax_by_extension(file)).value;
  if (document.is_array() && !document.empty() && document_kind(document[0]) == DocumentKind::flat)
    return import_report_list_rows(document, origin, options);
  const DocumentKind kind = document_kind(document);
  if (kind == DocumentKind::session) {
    const Session session = session_from_json(document, origin);
    source.is_session = !session.id.empty();
    if (source.is_session) source.fingerprint = session.id;
    return import_session_rows(session, origin, options);
  }
  if (kind == DocumentKind::other || find_string(document, "format"))
    return {.passed_over = {"it is not a session, a report or a table of runs"}};
  NameCache names;
  doubts.add_to(document, file);
  return import_report_rows(document, origin, options, names);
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

void collect_files(const fs::path& folder, std::vector<InputFile>& files) {
  std::error_code fault;
  // A session holds all that its reports do.
  if (fs::exists(folder / kSessionFileName, fault)) {
    files.push_back({folder / kSessionFileName});
    return;
  }
  std::vector<fs::directory_entry> entries;
  // A folder may be listed and still not be entered.
  if (!fault) {
    for (fs::directory_iterator entry(folder, fault), end; entry != end; entry.increment(fault))
      entries.push_back(*entry);
  }
  if (fault) files.push_back({.path = folder, .unreadable = "cannot read it: " + fault.message()});
  // A sweep's table only repeats its cells' sessions.
  const bool is_sweep = std::ranges::any_of(entries, holds_a_cell);
  for (const fs::directory_entry& entry : entries) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.') || path.filename() == kSupersededFolder) continue;
    if (is_sweep && path.filename() == "results.csv") continue;
    std::error_code broken_link;
    if (entry.is_directory(broken_link) && !entry.is_symlink(broken_link)) {
      collect_files(path, files);
    } else if (entry.is_regular_file(broken_link) &&
               (has_table_extension(path) || syntax_by_extension(path) != Syntax::detect ||
                may_be_tools_result(path))) {
      files.push_back({path});
    }
  }
}

}  // namespace

std::vector<InputFile> find_input_files(const fs::path& input) {
  if (std::error_code reported_by_reading; !fs::is_directory(input, reported_by_reading))
    return {{.path = input, .named = true}};
  std::vector<InputFile> files;
  collect_files(input, files);
  std::ranges::sort(files, {}, &InputFile::path);
  return files;
}

InputContent read_input_file(const InputFile& file, const RowReadingOptions& options,
                             SessionDoubts& doubts) {
  if (!file.unreadable.empty()) return {.imported = {.passed_over = {file.unreadable}}};
  InputContent content{.source = {.path = source_path(file.path)}};
  try {
    content.imported = import_file_rows(file, options, doubts, content.source);
  } catch (const Error& error) {
    content.error = error;
  }
  return content;
}

}  // namespace ecocompute
