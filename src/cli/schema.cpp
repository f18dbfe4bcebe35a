#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "render/table.hpp"
#include "validate/schemas.hpp"

namespace ecocompute {
namespace {

ExitCode run_schema(const Arguments& arguments, const Env& env) {
  if (!arguments.operands.empty()) {
    print(to_text(built_in_schema(arguments.operands[0])));
    return ExitCode::done;
  }
  Table table{table_columns({"name", "describes"})};
  Json list = Json::array();
  for (const SchemaEntry& entry : schema_catalog()) {
    table.rows.push_back({std::string(entry.name), std::string(entry.summary)});
    list.push_back({{"name", entry.name}, {"describes", entry.summary}});
  }
  TerminalText text(output_terminal(env));
  text.table(table);
  text.blank_line();
  text.paragraph("`ecocompute schema NAME` prints one of them.");
  print(arguments.has("json") ? to_text(list) : text.text());
  return ExitCode::done;
}

}  // namespace

Subcommand schema_command() {
  return {
      .name = "schema",
      .summary = "Print the JSON Schema of a file format",
      .operands = {"NAME",
                   "energy, energy+ext, flat, flat+ext or session. Without a name, it lists them",
                   0, 1},
      .flags = {json_flag()},
      .examples = "Example:\n  ecocompute schema flat > flat.schema.json",
      .run = run_schema};
}

}  // namespace ecocompute
