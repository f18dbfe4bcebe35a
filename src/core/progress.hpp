// How long work talks to whoever is waiting. The base class says nothing.
#pragma once

#include <string>

namespace ecocompute {

class Progress {
 public:
  virtual ~Progress() = default;

  /// A line that stays.
  virtual void note(const std::string& /*line*/) {}
  /// What is happening now; the next call replaces it. Cheap enough to call many times a second.
  virtual void status(const std::string& /*line*/) {}
  /// Evidence and remedy of something that weakens the result. A session keeps these.
  virtual void warn(const std::string& /*line*/) {}
};

}  // namespace ecocompute
