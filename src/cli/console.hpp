// The terminal: results on stdout; progress, warnings and errors on stderr.
#pragma once

#include <string>
#include <string_view>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "io/clock.hpp"

namespace ecocompute {

/// Call first. A file opened later would take a closed stream's place, and be written to.
void occupy_standard_streams();

/// Writes to stdout as it is. Throws if the bytes cannot be written, as on a full disk.
void print(std::string_view text);

void print_error(const Error& error);

/// On a terminal the status is one line, rewritten in place; in a log it is a line now and then.
class ConsoleProgress : public Progress {
 public:
  ConsoleProgress();
  ConsoleProgress(const ConsoleProgress&) = delete;
  ConsoleProgress& operator=(const ConsoleProgress&) = delete;
  ~ConsoleProgress() override { clear_status(); }

  void note(const std::string& line) override;
  void status(const std::string& line) override;
  void warn(const std::string& line) override;
  /// Call before printing a result.
  void clear_status();

 private:
  bool terminal_;
  bool status_shown_ = false;
  Stopwatch since_output_;
};

}  // namespace ecocompute
