#include "cli/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdio>

#include "base/file/descriptor.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsBetweenLoggedStatuses = 15;

void write_to_stderr(const std::string& text) {
  // There is nowhere left to report a failure to.
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

/// A name with a line break must not pass for a message of ours. A quoted log keeps its lines.
std::string as_message(const std::string& text) {
  return replace_all(one_line(without_secrets(text)), "     | ", "\n    | ");
}

bool is_terminal(int stream, const Env& env) {
  return isatty(stream) == 1 && env.variable("TERM") != "dumb";
}

Terminal terminal_on(int stream, const Env& env) {
  constexpr double kMostColumns = 100000;
  Terminal terminal{.colour = is_terminal(stream, env) && !env.variable("NO_COLOR")};
  const auto asked = parse_number(env.variable("COLUMNS").value_or(""));
  winsize size{};
  if (asked && *asked >= 1) {
    terminal.columns = static_cast<std::size_t>(std::min(*asked, kMostColumns));
  } else if (ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    terminal.columns = size.ws_col;
  }
  return terminal;
}

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void occupy_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // open() takes the lowest free number, which is this one.
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

Terminal output_terminal(const Env& env) { return terminal_on(STDOUT_FILENO, env); }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  // A reader that has seen enough, such as `head`, is no fault.
  if (errno != EPIPE) throw unreadable_input("cannot write the output: " + system_message());
}

void print_error(const Error& error) {
  std::string text = "error: " + as_message(error.what()) + "\n";
  if (!error.remedy().empty())
    text += "  " + replace_all(without_secrets(error.remedy()), "\n", "\n  ") + "\n";
  write_to_stderr(printable(text));
}

ConsoleLog::ConsoleLog(const Env& env)
    : terminal_(is_terminal(STDERR_FILENO, env)), since_output_(env.clock()) {}

void ConsoleLog::clear_status() {
  if (status_shown_) write_to_stderr("\r\033[K");
  status_shown_ = false;
  const std::scoped_lock lock(mutex_);
  status_.clear();
}

void ConsoleLog::note(const std::string& line) {
  clear_status();
  const std::scoped_lock lock(mutex_);
  write_to_stderr(as_message(line) + "\n");
  since_output_.restart();
}

void ConsoleLog::warn(const std::string& line) { note("warning: " + line); }

void ConsoleLog::status(const Status& status) {
  const std::string& line = status.activity;
  if (line.empty()) return clear_status();
  if (terminal_) {
    write_to_stderr("\r\033[K" + one_line(without_secrets(line)).substr(0, terminal_columns() - 1));
    status_shown_ = true;
    return;
  }
  const std::scoped_lock lock(mutex_);
  status_ = line;
  if (!status_logger_.joinable())
    status_logger_ = std::jthread([this](const std::stop_token& stop) { log_statuses(stop); });
}

void ConsoleLog::log_statuses(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (
      !never.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    if (status_.empty() || since_output_.seconds() < kSecondsBetweenLoggedStatuses) continue;
    write_to_stderr(as_message("  " + status_) + "\n");
    since_output_.restart();
  }
}

}  // namespace ecocompute
