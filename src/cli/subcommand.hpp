// A command of the binary, and the arguments that the command line gives to it.
#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/setting_table.hpp"

namespace ecocompute {

/// A command applies `flags` to the table of its request, and reads the flags that are its own with
/// the getters. Those throw a usage error that names the flag and what it takes.
struct Arguments {
  SettingTexts flags;
  /// What is not a flag: files, folders, topics.
  std::vector<std::string> operands;

  bool has(const std::string& name) const { return flags.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  /// Every value of a repeatable flag.
  std::vector<std::string> texts(const std::string& name) const;
  /// Every value, split at commas.
  std::vector<std::string> list(const std::string& name) const;
  std::optional<double> number(const std::string& name, double least, double most) const;
  std::optional<int> integer(const std::string& name, int least, int most) const;

  /// Fills a request from the flags. `make_table` gives the table of that request's settings.
  template <typename Request>
  Request request(SettingTable (*make_table)(Request&)) const {
    Request made;
    apply_settings(make_table(made), flags);
    return made;
  }
};

// A command of the binary, as data: parsing, help and shell completion all read the same table.

struct Operands {
  static constexpr int kAny = std::numeric_limits<int>::max();

  /// What help shows, such as "FILE"; empty if the command takes none.
  std::string name;
  std::string help;
  int least = 0;
  int most = 0;
  /// The words that tab completion offers. If there are none, it offers file names.
  std::vector<std::string> suggestions;
};

struct Subcommand {
  std::string name;
  std::string summary;
  Operands operands;
  SettingTable flags;
  /// What --help shows besides the flags: paragraphs with an empty line between them, which are
  /// wrapped to the terminal. A line that begins with two spaces is a command to paste.
  std::string examples;
  std::function<ExitCode(const Arguments&, const Env&)> run;
};

/// The field of a flag that may be given several times, and that its command reads for itself.
inline constexpr std::vector<std::string>* kRepeatable = nullptr;

inline Setting json_flag() { return {"json", "", "Print one JSON value and nothing else"}; }
inline Setting verbose_flag() { return {"verbose", "", "Also show the details behind the answer"}; }

/// All commands, in the order in which --help lists them.
std::vector<Subcommand> subcommands();

}  // namespace ecocompute
