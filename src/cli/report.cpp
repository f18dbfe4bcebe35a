#include <fmt/format.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "core/text.hpp"
#include "evidence/evidence.hpp"
#include "render/page/page.hpp"
#include "report/session_file.hpp"

namespace ecocompute {
namespace {

/// `path` itself, or the sessions anywhere under a folder that is not one, such as a sweep's.
std::vector<fs::path> sessions_at(const fs::path& path) {
  if (!fs::is_directory(path) || fs::exists(path / kSessionFileName)) return {path};
  std::vector<fs::path> found;
  fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied);
  for (; entry != fs::end(entry); ++entry) {
    std::error_code not_a_session;
    if (!fs::exists(entry->path() / kSessionFileName, not_a_session)) continue;
    found.push_back(entry->path());
    entry.disable_recursion_pending();
  }
  if (found.empty()) {
    throw unreadable_input(
        fmt::format("there is no {} in or under {}", kSessionFileName, path.string()),
        "Name a folder that `ecocompute measure` or `sweep` wrote.");
  }
  std::ranges::sort(found);
  return found;
}

fs::path page_file(const Arguments& arguments) {
  fs::path out = arguments.text("out").value_or("");
  if (!out.has_filename() || fs::is_directory(out)) {
    throw usage_error("--out must name the file to write", "For example: --out report.html");
  }
  if (out == "-" && arguments.has("json")) {
    throw usage_error("--out - and --json both need stdout", "Name a file with --out.");
  }
  const std::string extension = lower(out.extension().string());
  if (out != "-" && fs::exists(out) && extension != ".html" && extension != ".htm") {
    throw usage_error(fmt::format("--out {} would replace a file that is not a page", out.string()),
                      "Choose a name that ends in .html.");
  }
  return out;
}

ExitCode run_report(const Arguments& arguments) {
  const fs::path out = page_file(arguments);
  const std::optional<fs::path> tables = arguments.text("evidence");
  if (tables && !arguments.operands.empty()) {
    throw usage_error("--evidence is for the page of the evidence",
                      "Leave it or the sessions out.");
  }
  std::vector<fs::path> sessions;
  for (const std::string& operand : arguments.operands) {
    std::ranges::move(sessions_at(operand), std::back_inserter(sessions));
  }
  ConsoleProgress progress;
  const std::string page = sessions.empty() ? evidence_page(Advisor(load_evidence(tables)))
                                            : sessions_page(sessions, progress);
  if (out == "-") {
    print(page);
    return ExitCode::done;
  }
  write_atomically(out, page);
  progress.note("Wrote " + shell_quote(out.string()));
  if (arguments.has("json")) print(to_text({{"page", out.string()}, {"bytes", page.size()}}));
  return ExitCode::done;
}

}  // namespace

Subcommand report_command() {
  return {.name = "report",
          .summary = "Write a page of charts, from sessions or from the evidence",
          .operands = {"SESSION_DIR", "Sessions, or folders of them; with none, the evidence", 0,
                       Operands::kAny},
          .flags = {{"out", "FILE.html", "The page to write, or - for stdout"},
                    {"evidence", "DIR", "Show only DIR/sessions.csv and DIR/observations.csv"},
                    json_flag()},
          .examples =
              "Examples:\n"
              "  ecocompute report --out evidence.html\n"
              "  ecocompute report qwen-1.5b qwen-7b --out sizes.html",
          .run = run_report};
}

}  // namespace ecocompute
