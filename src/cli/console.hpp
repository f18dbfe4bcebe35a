// The terminal: results on stdout; progress, warnings and errors on stderr.
#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "base/clock.hpp"
#include "base/env.hpp"
#include "base/error.hpp"
#include "render/terminal_text.hpp"

namespace ecocompute {

/// Opens /dev/null on any standard stream that is closed. Call it first: a file opened later would
/// take that stream's number, and be written to.
void occupy_standard_streams();

/// What stdout is laid out for. Its width is COLUMNS, or else the terminal's, or else 80. It has
/// colour on a terminal, unless NO_COLOR is set.
Terminal output_terminal(const Env& env);

/// Writes to stdout as it is. Throws if the bytes cannot be written, as on a full disk.
void print(std::string_view text);

void print_error(const Error& error);

/// On a terminal the status is one line, rewritten in place; in a log it is a line now and then.
class ConsoleLog : public Log {
 public:
  explicit ConsoleLog(const Env& env);
  ConsoleLog(const ConsoleLog&) = delete;
  ConsoleLog& operator=(const ConsoleLog&) = delete;
  ~ConsoleLog() override { clear_status(); }

  void note(const std::string& line) override;
  void status(const Status& status) override;
  void warn(const std::string& line) override;

 private:
  void clear_status();
  /// Off a terminal, logs the latest status whenever nothing has been written for a while. A thread
  /// does that, since the work may be waiting in one long call.
  void log_statuses(const std::stop_token& stop);

  bool terminal_;
  bool status_shown_ = false;
  /// Guards the next two, and the writing of a line.
  std::mutex mutex_;
  std::string status_;
  Stopwatch since_output_;
  std::jthread status_logger_;
};

}  // namespace ecocompute
