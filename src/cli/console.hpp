// The terminal: results on stdout; progress, warnings and errors on stderr.
#pragma once

#include <atomic>
#include <cstddef>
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

/// Prints sentences that are wrapped for stdout.
void print_paragraph(std::string_view sentences, const Env& env);

/// Like print, but on a terminal an empty line sets it apart from any messages above it.
void print_answer(std::string_view text);

/// The same two for stderr, for text that is no result.
Terminal message_terminal(const Env& env);
void print_message(std::string_view text);

/// On a terminal the error is wrapped, and its label is coloured. Elsewhere its cause is one line.
void print_error(const Error& error, const Env& env);

/// On a terminal the status is a progress bar, redrawn in place. In a log it is a line now and
/// then. A thread does both, so they go on while the work waits in one long call, and the work
/// never waits for the terminal to report its status. Whatever is printed removes the bar first, so
/// only one ConsoleLog may exist at a time.
class ConsoleLog : public Log {
 public:
  explicit ConsoleLog(const Env& env);
  ConsoleLog(const ConsoleLog&) = delete;
  ConsoleLog& operator=(const ConsoleLog&) = delete;
  ~ConsoleLog() override;

  /// From now on a terminal shows each step, as a log does.
  void show_steps() { shows_steps_ = true; }

  void note(const std::string& line) override;
  void step(const std::string& line) override;
  void status(const Status& status) override;
  void warn(const std::string& line) override;

  /// Whether a terminal has any of its lines.
  bool has_written_to_terminal() const { return on_terminal_ && has_written_; }

 private:
  void write_lines(const std::string& text);
  void erase_bar();
  void show_statuses(const std::stop_token& stop);
  void show_status();

  Env env_;
  bool on_terminal_;
  bool shows_steps_;
  std::atomic<bool> has_written_ = false;

  /// Guards the next three, and the writing itself. It is taken before `status_mutex_`.
  std::mutex output_mutex_;
  bool bar_is_drawn_ = false;
  std::size_t frame_ = 0;
  Stopwatch since_output_;

  /// Guards the rest.
  std::mutex status_mutex_;
  Status status_;
  Stopwatch since_status_;
  Stopwatch since_activity_;
  std::jthread painter_;
};

}  // namespace ecocompute
