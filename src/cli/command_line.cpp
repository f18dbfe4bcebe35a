#include "cli/command_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "catalog/precision.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "cli/usage_hints.hpp"

namespace ecocompute {
namespace {

using TypedWords = std::span<const char* const>;

/// The parser takes any number of values and operands. They are counted afterwards, so that the
/// error is in our words.
void declare(CLI::App& parser, const Subcommand& command) {
  for (const Setting& flag : command.flags) {
    CLI::Option* option = parser.add_option("--" + flag.name)->take_all();
    if (flag.is_switch()) option->expected(0)->disable_flag_override();
  }
  parser.add_option("operands")->expected(1, -1)->allow_extra_args();
}

Error misuse(const Subcommand& command, const std::string& cause, const std::string& hint = "") {
  return usage_error(cause, fmt::format("{}{}See `ecocompute {} --help`.", hint,
                                        hint.empty() ? "" : " ", command.name));
}

Error unknown_flag_error(const Subcommand& command, const std::string& typed) {
  const std::string flag = typed.substr(0, typed.find('='));
  return misuse(command, fmt::format("{} has no flag {}", command.name, excerpt(flag)),
                flag_hint(flag, command));
}

/// The parser refuses a switch with a value, and a last flag that lacks one.
Error mismatch_error(const Subcommand& command, TypedWords words) {
  for (const Setting& flag : command.flags) {
    const std::string name = "--" + flag.name;
    const auto has_value = [&](std::string_view word) { return word.starts_with(name + "="); };
    if (flag.is_switch() && std::ranges::any_of(words, has_value))
      return misuse(command, name + " takes no value", "Give it alone, or leave it out.");
    if (flag.is_switch() || (words.back() != name && words.back() != name + "=")) continue;
    return misuse(command, name + " needs a value",
                  flag.choices.empty()
                      ? fmt::format("Write it as {} {}.", name, flag.value_name)
                      : fmt::format("Give one of: {}.", fmt::join(flag.choices, ", ")));
  }
  return misuse(command, "a flag lacks its value");
}

std::vector<std::string> flag_values(const Subcommand& command, const Setting& flag,
                                     std::vector<std::string> values) {
  if (flag.is_switch()) return {""};
  if (values.size() > 1 && !flag.is_repeatable())
    throw misuse(command, fmt::format("--{} is given more than once", flag.name), "Keep only one.");
  for (std::string& value : values) {
    // People also call a precision a format.
    if (flag.name == "format" && find_setting(command.flags, "precision") != nullptr &&
        Precision(value).bits) {
      throw misuse(command, "--format chooses how the answer is printed",
                   fmt::format("Did you mean --precision {}?", value));
    }
    value = read_choice(flag, value);
  }
  return values;
}

void check_operands(const Subcommand& command, const std::vector<std::string>& given) {
  const Operands& operands = command.operands;
  if (std::ssize(given) < operands.least) {
    throw misuse(command, fmt::format("{} needs {}", command.name, operands.name),
                 fmt::format("{}: {}.", operands.name, operands.help));
  }
  if (std::ssize(given) <= operands.most) return;
  const std::string& extra = given[static_cast<std::size_t>(operands.most)];
  const bool is_flag_name = find_setting(command.flags, replace_all(extra, "-", "_")) != nullptr;
  throw misuse(command, fmt::format("{} does not expect '{}'", command.name, excerpt(extra)),
               is_flag_name ? "Did you mean --" + extra + "?"
                            : "A value follows its flag. Put it in quotes if it has spaces, and "
                              "separate a list with commas.");
}

/// Returns nothing if the words ask for help. The first of them is the command's name.
std::optional<Arguments> parse_arguments(const Subcommand& command, TypedWords words) {
  CLI::App parser;
  declare(parser, command);
  try {
    parser.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::Success&) {
    return std::nullopt;
  } catch (const CLI::ExtrasError&) {
    throw unknown_flag_error(command, parser.remaining().at(0));
  } catch (const CLI::ParseError&) {
    throw mismatch_error(command, words);
  }
  Arguments arguments{.operands = parser.get_option("operands")->results()};
  for (const Setting& flag : command.flags) {
    const std::vector<std::string>& values = parser.get_option("--" + flag.name)->results();
    if (!values.empty()) arguments.flags[flag.name] = flag_values(command, flag, values);
  }
  check_operands(command, arguments.operands);
  return arguments;
}

const Subcommand& command_named(const std::vector<Subcommand>& commands, const std::string& name) {
  const auto found = std::ranges::find(commands, name, &Subcommand::name);
  if (found != commands.end()) return *found;
  if (name.starts_with('-')) {
    throw usage_error(fmt::format("a command must come before {}", excerpt(name)),
                      "Begin with one such as `ecocompute advise` or `ecocompute measure`. "
                      "`ecocompute --help` lists them all.");
  }
  const std::string hint = command_hint(name, commands);
  throw usage_error(fmt::format("unknown command '{}'", excerpt(name)),
                    hint + (hint.empty() ? "" : " ") + "`ecocompute --help` lists the commands.");
}

bool asks_for_help(std::string_view word) { return is_one_of(word, {"help", "--help", "-h"}); }

}  // namespace

std::optional<Invocation> parse_command_line(const std::vector<Subcommand>& commands, int argc,
                                             const char* const* argv, const Terminal& terminal) {
  const TypedWords words = TypedWords(argv, static_cast<std::size_t>(argc)).subspan(1);
  if (is_one_of(words[0], {"--version", "-V", "version"})) {
    print(fmt::format("ecocompute {}\n", kVersion));
    return std::nullopt;
  }
  if (asks_for_help(words[0])) {
    print(words.size() == 1 || asks_for_help(words[1])
              ? commands_help(commands, terminal)
              : command_help(command_named(commands, words[1]), terminal));
    return std::nullopt;
  }
  const Subcommand& command = command_named(commands, words[0]);
  if (auto arguments = parse_arguments(command, words))
    return Invocation{&command, std::move(*arguments)};
  print(command_help(command, terminal));
  return std::nullopt;
}

}  // namespace ecocompute
