// How long work talks to whoever is waiting. Code writes to it through its Env.
#pragma once

#include <string>

namespace ecocompute {

/// The base class discards everything.
class Log {
 public:
  virtual ~Log() = default;

  /// A line that stays.
  virtual void note(const std::string& /*line*/) {}
  /// What is happening at the moment. The next call replaces it, and an empty line removes it. This
  /// is cheap enough to call many times a second.
  virtual void status(const std::string& /*line*/) {}
  /// The evidence and the remedy of something that weakens the result. A session keeps these.
  virtual void warn(const std::string& /*line*/) {}
};

}  // namespace ecocompute
