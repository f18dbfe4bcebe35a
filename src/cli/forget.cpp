#include "evidence/store/forget.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "evidence/result_store.hpp"

namespace ecocompute {
namespace {

std::string forgotten_text(const std::string& input, const Forgotten& forgotten) {
  std::string text = fmt::format("{}: {} row{} removed", input, forgotten.removed,
                                 forgotten.removed == 1 ? "" : "s");
  if (forgotten.kept == 0) return text;
  const auto& files = forgotten.other_files;
  return text + fmt::format("; {} kept, because the same came from {}{}", forgotten.kept,
                            files.empty() ? "a pipe or an older store" : *files.begin(),
                            files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "");
}

ExitCode run_forget(const Arguments& arguments, const Env& env) {
  if (arguments.operands.empty() && !arguments.has("session"))
    throw usage_error("forget needs a file, a folder or --session ID",
                      "`ecocompute list --mine --all` shows your results with their sessions.");
  ExitCode code = ExitCode::done;
  std::size_t total = 0;
  Json inputs = Json::array();
  const auto forget_each = [&](const std::vector<std::string>& names, const auto& remove) {
    for (const std::string& input : names) {
      Json& outcome = inputs.emplace_back(
          Json{{"input", input}, {"removed", 0}, {"kept", 0}, {"error", nullptr}});
      try {
        const Forgotten forgotten = remove(env.store_path(), input);
        outcome["removed"] = forgotten.removed;
        outcome["kept"] = forgotten.kept;
        total += forgotten.removed;
        if (!arguments.has("json")) print_paragraph(forgotten_text(input, forgotten), env);
      } catch (const Error& error) {
        outcome["error"] = error.describe();
        print_error(error, env);
        code = std::max(code, error.code());
      }
    }
  };
  forget_each(arguments.operands, forget);
  forget_each(arguments.texts("session"), forget_session);
  if (arguments.has("json")) print(to_text({{"removed", total}, {"inputs", inputs}}));
  return code;
}

}  // namespace

Subcommand forget_command() {
  return {
      .name = "forget",
      .summary = "Remove results that you imported or measured",
      .operands = {"FILE|SESSION_ID", "Files or folders that you imported, or the ids of sessions",
                   0, Operands::kAny},
      .flags = {{.name = "session",
                 .value_name = "ID",
                 .help = "Forget the session with this id, even if a file has the same name",
                 .field = kRepeatable},
                json_flag()},
      .examples =
          "It only removes rows from your stored evidence, and deletes no file.\n\n"
          "Examples:\n  ecocompute forget runs.csv 2026-10-01-38957586d54e\n"
          "  ecocompute forget --session 2026-10-17",
      .run = run_forget};
}

}  // namespace ecocompute
