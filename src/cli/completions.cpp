#include "cli/completions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/precision.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"

namespace ecocompute {
namespace {

ExitCode run_completions(const Arguments& arguments, const Env& /*env*/) {
  const std::string shell = lower(arguments.operands.at(0));
  if (shell == "bash") {
    print(bash_completions(subcommands()));
  } else if (shell == "zsh") {
    print(zsh_completions(subcommands()));
  } else if (shell == "fish") {
    print(fish_completions(subcommands()));
  } else {
    throw usage_error("there are no completions for '" + shell + "'", "Name bash, zsh or fish.");
  }
  return ExitCode::done;
}

}  // namespace

Subcommand completions_command() {
  return {.name = "completions",
          .summary = "Print the script that completes commands and flags in a shell",
          .operands = {"SHELL", "bash, zsh or fish", 1, 1, {"bash", "zsh", "fish"}},
          .examples = "Example:\n  source <(ecocompute completions bash)",
          .run = run_completions};
}

namespace {

/// What a shell offers for a flag's value or for an operand.
struct Offer {
  /// Separated by spaces.
  std::string words;
  bool files = false;
  /// Whether several words may be joined with commas.
  bool list = false;
};

std::vector<std::string> words_to_offer(const Setting& flag) {
  if (!flag.choices.empty()) return flag.choices;
  if (flag.name == "arch") return known_architectures();
  std::vector<std::string> words;
  if (flag.name == "precision" || flag.name == "baseline") {
    for (const Precision& precision : measurable_precisions()) words.emplace_back(precision.name);
    words.insert(words.end(), {"4-bit", "8-bit", "AWQ", "GPTQ", kNvfp4.name, kMxfp4.name});
    for (const Precision& precision : kMlx.usual_precisions()) words.push_back(precision.name);
  } else if (flag.name == "engine") {
    for (const Engine& engine : known_engines()) {
      if (engine.runtime || !engine_inside(engine).empty()) words.push_back(engine.name);
    }
  } else if (flag.name == "gpu") {
    for (const Card& card : known_cards()) words.push_back(replace_all(card.name, " ", "-"));
  }
  return words;
}

Offer completion_offer(const Setting& flag) {
  constexpr std::array kinds_of_path{"DIR", "FILE", "FOLDER", "PATH"};
  const auto is_shown = [&](const char* kind) { return contains(flag.value_name, kind); };
  return {.words = fmt::to_string(fmt::join(words_to_offer(flag), " ")),
          .files = flag.name == "model" || std::ranges::any_of(kinds_of_path, is_shown),
          .list = contains(flag.value_name, ",...")};
}

Offer completion_offer(const Operands& operands) {
  return {.words = fmt::to_string(fmt::join(operands.suggestions, " ")),
          .files = !operands.name.empty() && operands.suggestions.empty()};
}

SettingTable flags_with_help(const Subcommand& command) {
  SettingTable flags = command.flags;
  flags.push_back({"help", "", "Show the flags and examples"});
  return flags;
}

std::string bash_case(const std::string& pattern, const Offer& offer) {
  return fmt::format("    {}) words={} files={} ;;\n", pattern, shell_quote(offer.words),
                     offer.files);
}

std::string zsh_action(const Offer& offer) {
  if (offer.words.empty()) return offer.files ? "_files" : " ";
  return offer.list ? "_sequence compadd - " + offer.words : "(" + offer.words + ")";
}

std::string zsh_escaped(std::string text) {
  for (const std::string special : {"\\", "[", "]", ":"}) {
    text = replace_all(text, special, "\\" + special);
  }
  return text;
}

std::string zsh_option(const Setting& flag) {
  const char* again = flag.is_repeatable() ? "*" : "";
  const std::string help = zsh_escaped(flag.help);
  if (flag.is_switch()) return fmt::format("{}--{}[{}]", again, flag.name, help);
  return fmt::format("{}--{}=[{}]:{}:{}", again, flag.name, help, zsh_escaped(flag.value_name),
                     zsh_action(completion_offer(flag)));
}

std::string fish_quote(const std::string& text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

std::string fish_options(const Offer& offer) {
  if (offer.words.empty()) return offer.files ? " -F" : " -f";
  if (!offer.list) return " -f -a " + fish_quote(offer.words);
  return " -f -a " + fish_quote("(__ecocompute_list " + offer.words + ")");
}

}  // namespace

std::string bash_completions(const std::vector<Subcommand>& commands) {
  std::string names = "--help --version";
  std::string cases;
  for (const Subcommand& command : commands) {
    names += " " + command.name;
    Offer flags;
    for (const Setting& flag : flags_with_help(command)) {
      flags.words += "--" + flag.name + " ";
      if (flag.is_switch()) continue;
      cases +=
          bash_case(fmt::format("{}\\ --{}\\ *", command.name, flag.name), completion_offer(flag));
    }
    cases += bash_case(command.name + "\\ *\\ -*", flags);
    cases += bash_case(command.name + "\\ *",
                       command.operands.name.empty() ? flags : completion_offer(command.operands));
  }
  return fmt::format(R"bash(# bash completion for ecocompute
_ecocompute() {{
  local word=$2 previous=$3 words='' files=false listed=''
  # bash splits --flag=value into three words.
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  if ((COMP_CWORD == 1)); then
    words={}
  else case "${{COMP_WORDS[1]}} $previous $word" in
{}  esac fi
  if $files; then
    COMPREPLY=()
    compopt -o default
    return
  fi
  [[ $word == *,* ]] && listed=${{word%,*}},
  mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${{word##*,}}")
}}
complete -F _ecocompute ecocompute
)bash",
                     shell_quote(names), cases);
}

std::string zsh_completions(const std::vector<Subcommand>& commands) {
  std::string names;
  std::string cases;
  for (const Subcommand& command : commands) {
    names += "    " + shell_quote(command.name + ":" + command.summary) + "\n";
    cases += "    " + command.name + ") _arguments";
    for (const Setting& flag : flags_with_help(command)) {
      cases += " \\\n      " + shell_quote(zsh_option(flag));
    }
    if (const Operands& operands = command.operands; !operands.name.empty()) {
      cases += " \\\n      " + shell_quote(fmt::format("{}:{}:{}", operands.most > 1 ? "*" : "1",
                                                       zsh_escaped(operands.name),
                                                       zsh_action(completion_offer(operands))));
    }
    cases += " ;;\n";
  }
  return fmt::format(R"zsh(#compdef ecocompute
_ecocompute() {{
  local -a subcommands=(
{}  )
  if ((CURRENT == 2)); then
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
# Loaded from fpath, this file is the function's first call; otherwise it is being sourced.
if [[ $funcstack[1] == _ecocompute ]]; then _ecocompute "$@"; else compdef _ecocompute ecocompute; fi
)zsh",
                     names, cases);
}

std::string fish_completions(const std::vector<Subcommand>& commands) {
  std::string script = R"fish(# fish completion for ecocompute
function __ecocompute_runs
    set -l typed (commandline -opc)
    test "$typed[2]" = "$argv[1]"
end
function __ecocompute_list
    set -l listed (commandline -ct | string replace -r '^--[^=]*=' '' | string replace -r '[^,]*$' '')
    printf '%s\n' "$listed"$argv
end
complete -c ecocompute -f
)fish";
  for (const Subcommand& command : commands) {
    script += fmt::format("complete -c ecocompute -n __ecocompute_runs -a {} -d {}\n", command.name,
                          fish_quote(command.summary));
    const std::string start = "complete -c ecocompute -n '__ecocompute_runs " + command.name + "'";
    if (!command.operands.name.empty()) {
      script += start + fish_options(completion_offer(command.operands)) + "\n";
    }
    for (const Setting& flag : flags_with_help(command)) {
      const std::string value =
          flag.is_switch() ? "" : " -r" + fish_options(completion_offer(flag));
      script += fmt::format("{} -l {}{} -d {}\n", start, flag.name, value, fish_quote(flag.help));
    }
  }
  return script;
}

}  // namespace ecocompute
