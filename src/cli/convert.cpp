#include "derive/convert.hpp"

#include <fmt/format.h>

#include "base/privacy/sharing.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "derive/session_rows.hpp"
#include "formats/redaction.hpp"
#include "formats/session_doubts.hpp"
#include "formats/session_file.hpp"

namespace ecocompute {
namespace {

std::vector<Json> only_arm(std::vector<Json> reports, const std::string& arm) {
  std::erase_if(reports, [&](const Json& report) {
    const auto label = find_string(report, report.contains("arm") ? "arm" : "precision");
    return !equals_ignoring_case(label.value_or(""), arm);
  });
  if (reports.empty()) {
    throw usage_error(fmt::format("there is no energy figure for '{}'", arm),
                      "Leave --arm out to see which formats have one.");
  }
  return reports;
}

ExitCode run_convert(const Arguments& arguments, const Env& env) {
  const auto target = arguments.text("to");
  if (!target) {
    throw usage_error("convert needs --to, which says what to make",
                      "Give --to csv for a table, or --to flat for a JSON report of each format. "
                      "--to results and --to runs give a session's own rows as JSON.");
  }
  const bool csv = equals_ignoring_case(*target, "csv");
  if (csv && arguments.has("json")) throw usage_error("--to csv is not JSON", "Leave --json out.");

  const auto arm = arguments.text("arm");
  if (const std::string kind = lower(*target); kind == "results" || kind == "runs") {
    std::vector<Json> rows =
        session_rows(arguments.operands, kind == "runs" ? SessionRows::runs : SessionRows::results);
    print(to_text(shareable_document(arm ? only_arm(std::move(rows), *arm) : rows)));
    return ExitCode::done;
  }
  bool as_list = arguments.operands.size() > 1;
  std::vector<Json> reports;
  SessionDoubts doubts;
  for (const std::string& operand : arguments.operands) {
    const std::string name =
        fs::is_directory(operand) ? (fs::path(operand) / kSessionFileName).string() : operand;
    Document document = open_document(name);
    doubts.add_to(document.value, name);
    learn_secrets_of_session_above(name);
    as_list = as_list || (!arm && document_kind(document.value) == DocumentKind::session);
    const Conversion conversion =
        csv ? convert_to_rows(document, name) : convert_to_flat(document, name);
    for (const std::string& remark : conversion.remarks)
      env.note(fmt::format("note: {}: {}", name, remark));
    for (const Json& report : conversion.reports) reports.push_back(shareable_document(report));
  }
  if (arm) reports = only_arm(std::move(reports), *arm);
  if (csv) {
    print(rows_to_csv(reports));
  } else {
    print(to_text(as_list ? Json(reports) : reports.front()));
  }
  return ExitCode::done;
}

}  // namespace

Subcommand convert_command() {
  return {.name = "convert",
          .summary = "Turn measurements and reports into CSV or flat JSON reports",
          .operands = {"FILE", "One or more reports, session.json files or folders of measurements",
                       1, Operands::kAny},
          .flags = {{"to",
                     "FORMAT",
                     "What to make: flat (a JSON report for each format), csv (a table), or the "
                     "results or runs of the sessions in a folder, as JSON rows. It is required",
                     {"flat", "csv", "results", "runs"}},
                    {"arm", "LABEL",
                     "Convert only the format with this label. A session then gives one report, "
                     "and not a list"},
                    json_flag()},
          .examples =
              "Examples:\n"
              "  ecocompute convert energy.json --to flat > report.json\n"
              "  ecocompute convert monday/ tuesday/ --to csv > results.csv",
          .run = run_convert};
}

}  // namespace ecocompute
