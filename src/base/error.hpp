// The one error mechanism: an exception that knows its exit code, its cause and its remedy.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace ecocompute {

enum class ExitCode {
  done = 0,
  answer_is_no = 1,
  invalid_input = 2,
  unreadable_input = 3,
  measurement_failed = 4,
  usage = 64,
  interrupted = 130,
};

class Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& cause, std::string remedy = {})
      : std::runtime_error(cause), code_(code), remedy_(std::move(remedy)) {}

  ExitCode code() const { return code_; }
  /// What to try, as a sentence; may be empty.
  const std::string& remedy() const { return remedy_; }
  /// Cause and remedy in one text, for places with room for only one.
  std::string describe() const { return remedy_.empty() ? what() : what() + (". " + remedy_); }

 private:
  ExitCode code_;
  std::string remedy_;
};

/// A session cannot go on as it began.
class CannotResume : public Error {
 public:
  CannotResume(const std::string& change, std::string remedy)
      : Error(ExitCode::invalid_input, "cannot resume: " + change, std::move(remedy)) {}
};

inline Error usage_error(const std::string& cause, std::string remedy = {}) {
  return {ExitCode::usage, cause, std::move(remedy)};
}

inline Error invalid_input(const std::string& cause, std::string remedy = {}) {
  return {ExitCode::invalid_input, cause, std::move(remedy)};
}

inline Error unreadable_input(const std::string& cause, std::string remedy = {}) {
  return {ExitCode::unreadable_input, cause, std::move(remedy)};
}

inline Error measurement_failed(const std::string& cause, std::string remedy = {}) {
  return {ExitCode::measurement_failed, cause, std::move(remedy)};
}

}  // namespace ecocompute
