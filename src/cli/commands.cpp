#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "render/markup.hpp"

namespace ecocompute {
namespace {

Json command_to_json(const Subcommand& command) {
  Json flags = Json::array();
  for (const Setting& flag : command.flags) {
    flags.push_back({{"name", flag.name},
                     {"value", flag.is_switch() ? Json() : Json(flag.value_name)},
                     {"help", flag.help},
                     {"choices", flag.choices},
                     {"repeatable", flag.is_repeatable()}});
  }
  const Operands& operands = command.operands;
  return {{"name", command.name},
          {"summary", command.summary},
          {"operands", operands.name.empty() ? Json() : Json(operands.help)},
          {"flags", std::move(flags)}};
}

std::string command_as_markdown(const Subcommand& command) {
  const Operands& operands = command.operands;
  std::string text = fmt::format("## {}\n\n{}.", command.name, command.summary);
  if (!operands.name.empty()) text += fmt::format(" `{}`: {}.", operands.name, operands.help);
  std::string rows;
  for (const Setting& flag : command.flags) {
    if (flag.name == "json") continue;
    const std::string value =
        flag.choices.empty() ? flag.value_name : fmt::to_string(fmt::join(flag.choices, "|"));
    rows += fmt::format("|`--{}{}{}`|{}|\n", flag.name, value.empty() ? "" : " ",
                        replace_all(value, "|", "\\|"), escape_text(Notation::markdown, flag.help));
  }
  return text + (rows.empty() ? "\n" : "\n\n|Flag|Meaning|\n|---|---|\n" + rows);
}

ExitCode run_commands(const Arguments& arguments, const Env& /*env*/) {
  Json objects = Json::array();
  std::vector<std::string> sections;
  for (const Subcommand& command : subcommands()) {
    objects.push_back(command_to_json(command));
    sections.push_back(command_as_markdown(command));
  }
  print(arguments.has("json") ? to_text(objects) : fmt::to_string(fmt::join(sections, "\n")));
  return ExitCode::done;
}

}  // namespace

Subcommand commands_command() {
  return {.name = "commands",
          .summary = "Describe every command and flag, in Markdown or JSON",
          .flags = {json_flag()},
          .run = run_commands};
}

}  // namespace ecocompute
