#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "evidence/import.hpp"
#include "evidence/result_store.hpp"

namespace ecocompute {
namespace {

ExitCode run_forget(const Arguments& arguments) {
  ExitCode code = ExitCode::done;
  std::size_t total = 0;
  Json inputs = Json::array();
  for (const std::string& input : arguments.operands) {
    Json& outcome = inputs.emplace_back(Json{{"input", input}, {"removed", 0}, {"error", nullptr}});
    try {
      const std::size_t removed = forget(default_store_path(), input);
      outcome["removed"] = removed;
      total += removed;
      if (!arguments.has("json"))
        print(printable(fmt::format("{}: {} row{} removed\n", one_line(input), removed,
                                    removed == 1 ? "" : "s")));
    } catch (const Error& error) {
      outcome["error"] = error.describe();
      print_error(error);
      code = std::max(code, error.code());
    }
  }
  if (arguments.has("json")) print(to_text({{"removed", total}, {"inputs", inputs}}));
  return code;
}

}  // namespace

Subcommand forget_command() {
  return {.name = "forget",
          .summary = "Remove from your evidence what came from files or sessions",
          .operands = {"FILE|SESSION_ID", "Files or folders that were imported, or sessions' ids",
                       1, Operands::kAny},
          .flags = {json_flag()},
          .examples = "Example:\n  ecocompute forget runs.csv 2026-10-01-38957586d54e",
          .run = run_forget};
}

}  // namespace ecocompute
