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
    throw usage_error(fmt::format("no arm '{}' has an energy figure", arm),
                      "Leave --arm out to see those that do.");
  }
  return reports;
}

ExitCode run_convert(const Arguments& arguments, const Env& env) {
  const auto target = arguments.text("to");
  if (!target) throw usage_error("--to is missing", "Give --to flat or --to csv.");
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
          .summary = "Turn energy.json files and sessions into flat reports or CSV",
          .operands = {"FILE", "Reports, session.json files or session folders", 1, Operands::kAny},
          .flags = {{"to",
                     "FORMAT",
                     "results and runs are JSON rows of the sessions in or under a folder",
                     {"flat", "csv", "results", "runs"}},
                    {"arm", "LABEL", "Only this arm; a session then gives one report, not a list"},
                    json_flag()},
          .examples =
              "Examples:\n"
              "  ecocompute convert energy.json --to flat > report.json\n"
              "  ecocompute convert monday/ tuesday/ --to csv > results.csv",
          .run = run_convert};
}

}  // namespace ecocompute
