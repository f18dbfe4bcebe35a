// Everything that the program takes from its surroundings: the time, the request to stop, the
// environment variables, the user's folders, and somewhere to report progress.
//
// `main` makes one Env and passes it down. A test makes its own, with a simulated clock and other
// variables, and runs the same code. An Env is a handle: it is cheap to copy, its copies share one
// stop token, and any thread may use it. Its clock and its log must outlive all its copies.
#pragma once

#include <string>

namespace ecocompute {

/// How long work talks to whoever is waiting. Code writes to it through its Env. This base class
/// discards everything.
class Log {
 public:
  virtual ~Log() = default;

  /// Reports a line that stays on the screen.
  virtual void note(const std::string& /*line*/) {}
  /// What is happening at the moment. The next call replaces it, and an empty line removes it. This
  /// is cheap enough to call many times a second.
  virtual void status(const std::string& /*line*/) {}
  /// Reports something that weakens the result, with its evidence and its remedy. A session keeps
  /// these.
  virtual void warn(const std::string& /*line*/) {}
};

}  // namespace ecocompute
