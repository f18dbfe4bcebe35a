// Where the running program is installed. The user's own folders come from Env.
#pragma once

#include "io/files.hpp"

namespace ecocompute {

inline fs::path executable_path() { return fs::read_symlink("/proc/self/exe"); }

/// PREFIX/libexec/ecocompute for PREFIX/bin/ecocompute: the workers and what they need.
inline fs::path libexec_folder() {
  return executable_path().parent_path().parent_path() / "libexec" / "ecocompute";
}

}  // namespace ecocompute
