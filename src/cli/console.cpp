#include "cli/console.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <optional>
#include <utility>

#include "base/file/descriptor.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "render/line_breaks.hpp"
#include "render/progress_bar.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsBetweenLoggedStatuses = 15;
constexpr std::chrono::milliseconds kBetweenRedraws(250);
constexpr std::size_t kHangingIndent = 2;
constexpr std::size_t kNarrowestMessage = 30;

/// The cursor waits at the start of the bar, and this erases all that follows it. So nothing is
/// left even if the terminal has become narrower and has broken the bar into several lines.
constexpr const char* kEraseBar = "\r\033[J";

std::atomic<ConsoleLog*> the_console = nullptr;

void end_status() {
  if (ConsoleLog* console = the_console) console->status({});
}

void write_to_stderr(std::string_view text) {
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

std::optional<std::size_t> window_columns(int stream) {
  winsize size{};
  if (ioctl(stream, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

Terminal terminal_on(int stream, const Env& env) {
  constexpr double kMostColumns = 100000;
  Terminal terminal{.colour = is_terminal(stream, env) && !env.variable("NO_COLOR")};
  const auto asked = parse_number(env.variable("COLUMNS").value_or(""));
  terminal.columns = asked && *asked >= 1 ? static_cast<std::size_t>(std::min(*asked, kMostColumns))
                                          : window_columns(stream).value_or(terminal.columns);
  return terminal;
}

/// A message after its label, which may be empty. A terminal gets it wrapped, and anything else on
/// one line, which logs and the Python package rely on. Lines that are indented are quotes or
/// commands, and stay as they are.
std::string message_lines(std::string_view label, Tone tone, std::string_view message,
                          std::size_t indent, const Env& env) {
  const Terminal terminal = terminal_on(STDERR_FILENO, env);
  const bool wraps = is_terminal(STDERR_FILENO, env);
  std::string text;
  for (bool is_first = true; !message.empty(); is_first = false) {
    const std::string line =
        std::string(is_first ? label : "") + printable(take_until(message, '\n'));
    if (!wraps || line.starts_with(' ')) {
      text += std::string(indent, ' ') + line + "\n";
      continue;
    }
    const std::size_t room = std::max(terminal.columns, kNarrowestMessage) - kHangingIndent;
    std::size_t margin = indent;
    for (const std::string& part : break_sentences(line, room, std::string::npos))
      text += std::string(std::exchange(margin, kHangingIndent), ' ') + part + "\n";
  }
  const std::string_view word = trim(label);
  return text.starts_with(word) ? text.replace(0, word.size(), toned(word, tone, terminal)) : text;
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
  end_status();
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  // A reader that has seen enough, such as `head`, is no fault.
  if (errno != EPIPE) throw unreadable_input("cannot write the output: " + system_message());
}

void print_paragraph(std::string_view sentences, const Env& env) {
  TerminalText text(output_terminal(env));
  text.paragraph(sentences);
  print(text.text());
}

void print_answer(std::string_view text) {
  const ConsoleLog* console = the_console;
  if (console != nullptr && console->has_written_to_terminal()) print_message("\n");
  print(text);
}

Terminal message_terminal(const Env& env) { return terminal_on(STDERR_FILENO, env); }

void print_message(std::string_view text) {
  end_status();
  write_to_stderr(text);
}

void print_error(const Error& error, const Env& env) {
  print_message(message_lines("error: ", Tone::bad, as_message(error.what()), 0, env) +
                message_lines("", Tone::plain, without_secrets(error.remedy()), 2, env));
}

ConsoleLog::ConsoleLog(const Env& env)
    : env_(env),
      on_terminal_(is_terminal(STDERR_FILENO, env)),
      shows_steps_(!on_terminal_),
      since_output_(env.clock()),
      since_status_(env.clock()),
      since_activity_(env.clock()) {
  the_console = this;
}

ConsoleLog::~ConsoleLog() {
  the_console = nullptr;
  painter_ = {};
  erase_bar();
}

void ConsoleLog::note(const std::string& line) {
  status({});
  write_lines(message_lines("", Tone::plain, as_message(line), 0, env_));
}

void ConsoleLog::step(const std::string& line) {
  if (shows_steps_) write_lines(message_lines("", Tone::plain, as_message(line), 0, env_));
}

void ConsoleLog::warn(const std::string& line) {
  write_lines(message_lines("warning: ", Tone::caution, as_message(line), 0, env_));
}

void ConsoleLog::status(const Status& status) {
  {
    const std::scoped_lock lock(status_mutex_);
    if (status.activity.empty() && status_.activity.empty()) return;
    if (status.activity != status_.activity) since_activity_.restart();
    status_ = status;
    since_status_.restart();
    if (!painter_.joinable())
      painter_ = std::jthread([this](const std::stop_token& stop) { show_statuses(stop); });
    if (!status.activity.empty()) return;
  }
  const std::scoped_lock lock(output_mutex_);
  erase_bar();
}

void ConsoleLog::write_lines(const std::string& text) {
  const std::scoped_lock lock(output_mutex_);
  erase_bar();
  write_to_stderr(text);
  has_written_ = true;
  since_output_.restart();
}

void ConsoleLog::erase_bar() {
  if (std::exchange(bar_is_drawn_, false)) write_to_stderr(kEraseBar);
}

void ConsoleLog::show_statuses(const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(output_mutex_);
  const auto pause = on_terminal_ ? kBetweenRedraws : std::chrono::seconds(1);
  while (!never.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) {
    if (on_terminal_ || since_output_.seconds() >= kSecondsBetweenLoggedStatuses) show_status();
  }
}

void ConsoleLog::show_status() {
  std::unique_lock lock(status_mutex_);
  Status now = status_;
  if (now.seconds_left) *now.seconds_left -= since_status_.seconds();
  const double seconds_spent = since_activity_.seconds();
  lock.unlock();
  if (now.activity.empty()) return;
  now.activity = one_line(without_secrets(now.activity));
  if (!on_terminal_) {
    write_to_stderr("  " + progress_sentence(now, seconds_spent) + "\n");
    since_output_.restart();
    return;
  }
  // COLUMNS does not follow a resize, and a bar that is too wide would leave a line each time.
  Terminal terminal = terminal_on(STDERR_FILENO, env_);
  terminal.columns =
      std::min(terminal.columns, window_columns(STDERR_FILENO).value_or(terminal.columns));
  write_to_stderr(kEraseBar + progress_bar(now, seconds_spent, frame_++, terminal) + "\r");
  bar_is_drawn_ = true;
}

}  // namespace ecocompute
