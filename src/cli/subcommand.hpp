// A command of the binary, as data: parsing, help and shell completion all read the same table.
#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "cli/arguments.hpp"
#include "core/error.hpp"
#include "io/env.hpp"

namespace ecocompute {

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
  /// Shown under the flags in --help.
  std::string examples;
  std::function<ExitCode(const Arguments&, const Env&)> run;
};

/// The field of a flag that may be given several times, and that its command reads for itself.
inline constexpr std::vector<std::string>* kRepeatable = nullptr;

inline Setting json_flag() { return {"json", "", "Print one JSON value and nothing else"}; }

/// All commands, in the order in which --help lists them.
std::vector<Subcommand> subcommands();

}  // namespace ecocompute
