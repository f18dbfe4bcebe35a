#include "evidence/import.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "evidence/result_store.hpp"

namespace ecocompute {
namespace {

Json to_json(const ImportOutcome& outcome) {
  return {{"file", outcome.file.string()},
          {"added", outcome.added},
          {"already_stored", outcome.already_stored},
          {"passed_over", outcome.passed_over},
          {"notes", outcome.notes},
          {"error", outcome.error ? Json(outcome.error->describe()) : Json()}};
}

ExitCode run_import(const Arguments& arguments) {
  ExitCode code = ExitCode::done;
  Json outcomes = Json::array();
  ConsoleProgress progress;
  const auto import_input = arguments.has("as-published") ? import_as_published : import_into;
  for (const std::string& input : arguments.operands) {
    for (const ImportOutcome& outcome : import_input(default_store_path(), input)) {
      outcomes.push_back(to_json(outcome));
      const std::string file = outcome.file.string();
      for (const std::string& reason : outcome.passed_over)
        progress.note(fmt::format("{}: passed over: {}", file, reason));
      for (const std::string& note : outcome.notes)
        progress.note(fmt::format("{}: {}", file, note));
      if (outcome.error) {
        print_error(*outcome.error);
        code = std::max(code, outcome.error->code());
      } else if (!arguments.has("json") && outcome.added + outcome.already_stored > 0) {
        print(printable(fmt::format("{}: {} added, {} already there\n", one_line(file),
                                    outcome.added, outcome.already_stored)));
      }
    }
  }
  if (arguments.has("json")) print(to_text(outcomes));
  return code;
}

}  // namespace

Subcommand import_command() {
  return {.name = "import",
          .summary = "Add sessions, reports and tables of runs to your own evidence",
          .operands = {"FILE|FOLDER", "Sessions, reports of either format, CSV tables", 1,
                       Operands::kAny},
          .flags =
              {{"as-published", "",
                "They are someone else's: keep their credit, and never take them for your machine"},
               json_flag()},
          .examples = "Example:\n  ecocompute import cluster-results/ runs.csv",
          .run = run_import};
}

}  // namespace ecocompute
