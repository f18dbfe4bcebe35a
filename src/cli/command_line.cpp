#include "cli/command_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/console.hpp"

namespace ecocompute {
namespace {

void declare(CLI::App& app, const Subcommand& command) {
  CLI::App* parser = app.add_subcommand(command.name, command.summary);
  parser->footer(command.examples);
  for (const Setting& flag : command.flags) {
    CLI::Option* option = parser->add_option("--" + flag.name)->description(flag.help);
    if (flag.is_switch()) {
      option->expected(0)->disable_flag_override()->take_last();
      continue;
    }
    option->type_name(flag.choices.empty() ? flag.value_name
                                           : fmt::to_string(fmt::join(flag.choices, "|")));
    if (flag.is_repeatable()) option->take_all();
  }
  const Operands& operands = command.operands;
  if (operands.name.empty()) return;
  parser->add_option(operands.name)
      ->description(operands.help)
      ->expected(1, operands.most == Operands::kAny ? -1 : operands.most)
      ->allow_extra_args(operands.most > 1)
      ->required(operands.least > 0);
}

Arguments collect(const CLI::App& parser, const Subcommand& command) {
  Arguments arguments;
  for (const Setting& flag : command.flags) {
    for (const auto& value : parser.get_option("--" + flag.name)->results()) {
      arguments.flags[flag.name].push_back(flag.is_switch() ? "" : read_choice(flag, value));
    }
  }
  if (!command.operands.name.empty()) {
    arguments.operands = parser.get_option(command.operands.name)->results();
  }
  return arguments;
}

std::string suggestion(const std::string& typed, const std::vector<std::string>& known) {
  const auto likely = closest_match(typed, known);
  return likely ? "Did you mean " + *likely + "? " : "";
}

[[noreturn]] void refuse(const CLI::App& app, const Subcommand& command, const char* cause) {
  std::vector<std::string> names;
  for (const Setting& flag : command.flags) names.push_back("--" + flag.name);
  const std::vector<std::string> extras = app.remaining(true);
  const std::string hint =
      extras.empty() ? "" : suggestion(extras[0].substr(0, extras[0].find('=')), names);
  throw usage_error(cause, fmt::format("{}See `ecocompute {} --help`.", hint, command.name));
}

}  // namespace

std::optional<Invocation> parse_command_line(const std::vector<Subcommand>& commands, int argc,
                                             const char* const* argv) {
  CLI::App app("Does quantizing a language model save energy on your card and your stack?",
               "ecocompute");
  app.set_version_flag("--version", std::string("ecocompute ") + kVersion);
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);

  const std::string first = argc > 1 ? argv[1] : "--help";
  const auto chosen = std::ranges::find(commands, first, &Subcommand::name);
  if (chosen == commands.end()) {
    std::vector<std::string> names;
    for (const auto& command : commands) {
      app.add_subcommand(command.name, command.summary);
      names.push_back(command.name);
    }
    if (first != "--help" && first != "-h" && first != "help" && first != "--version") {
      throw usage_error(fmt::format("unknown command '{}'", first),
                        suggestion(first, names) + "See `ecocompute --help`.");
    }
    if (argc <= 1) throw usage_error("no command given", app.help());
    print(first == "--version" ? app.version() + "\n" : app.help());
    return std::nullopt;
  }

  declare(app, *chosen);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success&) {
    print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse(app, *chosen, error.what());
  }
  return Invocation{&*chosen, collect(*app.get_subcommand(chosen->name), *chosen)};
}

}  // namespace ecocompute
