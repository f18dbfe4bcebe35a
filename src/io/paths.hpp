// Where things live: the user's data, our caches, and the files installed beside the binary.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/clock.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// What a program that embeds a study or a sweep may put in place of the user's own.
struct HostEnvironment {
  std::optional<fs::path> store;
  /// The folder of the cards' locks.
  std::optional<fs::path> locks;
  /// The ecocompute that a sweep starts for each cell, if not the running program.
  std::optional<fs::path> program;
  /// Times the cooldowns, and stops a study between them.
  Clock* clock = &real_clock();
};

/// Nothing where the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// The same for a path, with ~ and $NAME expanded: .env files and quotes leave them as typed.
std::optional<fs::path> path_variable(const char* name);

/// For what cannot be made again: ECOCOMPUTE_HOME, else the XDG data folder. Not created here.
fs::path data_folder();
/// For models and Python environments: ECOCOMPUTE_HOME/cache, else the XDG cache folder.
fs::path cache_folder();

/// The running binary.
fs::path executable_path();
/// PREFIX/libexec/ecocompute for PREFIX/bin/ecocompute: the workers and what they need.
fs::path libexec_folder();

/// The first executable of that name on PATH.
std::optional<fs::path> find_program(std::string_view name);

}  // namespace ecocompute
