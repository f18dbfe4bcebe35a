#include "base/process/child_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <string>

#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

struct Watches {
  std::mutex mutex;
  int count = 0;
  /// Children that are not ours to end, such as a `tee` of the shell that became this process.
  std::set<pid_t> spared;
};

Watches& watches() {
  static Watches instance;
  return instance;
}

/// The kernel hands orphans to the main thread.
std::set<pid_t> children_of_main_thread() {
  std::ifstream list("/proc/self/task/" + std::to_string(::getpid()) + "/children");
  std::set<pid_t> children;
  for (pid_t pid = 0; list >> pid;) children.insert(pid);
  return children;
}

/// Returns whether it ended any: their own children have then become ours.
bool end_orphans(const std::set<pid_t>& spared) {
  bool ended = false;
  for (const pid_t pid : children_of_main_thread()) {
    if (spared.contains(pid) || ::kill(pid, SIGKILL) != 0) continue;
    while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
    ended = true;
  }
  return ended;
}

}  // namespace

OrphanWatch::OrphanWatch() {
  const std::scoped_lock lock(watches().mutex);
  if (watches().count++ > 0) return;
  watches().spared = children_of_main_thread();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

OrphanWatch::~OrphanWatch() {
  const std::scoped_lock lock(watches().mutex);
  // While another child runs, an orphan may be a server that it still needs.
  if (--watches().count > 0) return;
  while (end_orphans(watches().spared)) {
  }
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

namespace {

constexpr std::size_t kLongestLine = std::size_t{1} << 20;
constexpr std::size_t kLogBytes = 8192;
/// This is well beyond what is shown of a line, since a secret that was cut in two would not be
/// recognized.
constexpr std::size_t kLongestLoggedLine = 1000;

struct Pipe {
  Descriptor reader, writer;

  Pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
      throw measurement_failed(
          "cannot make a pipe: " + system_message(),
          "Close other programs, or raise the limit on open files (`ulimit -n`).");
    }
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
};

std::vector<std::string> child_environment(const Command& command, const Env& env) {
  std::map<std::string, std::string> own = command.environment;
  for (const std::string& argument : command.arguments) own.merge(secret_variables_in(argument));
  own.insert(env.variables().begin(), env.variables().end());
  std::vector<std::string> entries;
  for (const auto& [name, value] : own) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void reap(pid_t pid) {
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

/// Starts `command` as the leader of a new session, with `streams` as its stdin, stdout and stderr.
pid_t spawn(const Command& command, std::array<int, 3> streams, bool dies_with_us, const Env& env) {
  const auto environment = child_environment(command, env);
  const auto argv = c_strings(command.arguments);
  const auto envp = c_strings(environment);
  Pipe failure;
  const pid_t pid = ::fork();
  if (pid == 0) {
    ::setsid();
    if (dies_with_us) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGPIPE, SIG_DFL);
    for (int fd = 0; fd < 3; ++fd) ::dup2(streams[fd], fd);
    ::execvpe(argv[0], argv.data(), envp.data());
    const int reason = errno;
    ::_exit(::write(failure.writer.get(), &reason, sizeof reason) < 0 ? 126 : 127);
  }
  int reason = pid < 0 ? errno : 0;
  failure.writer.close();
  while (::read(failure.reader.get(), &reason, sizeof reason) < 0 && errno == EINTR) {
  }
  if (reason == 0) return pid;
  if (pid > 0) reap(pid);
  throw measurement_failed(fmt::format("cannot start {}: {}", argv[0], system_message(reason)),
                           "Check that it is installed and executable.");
}

Descriptor non_blocking(Descriptor descriptor) {
  ::fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
  return descriptor;
}

/// What is there to read now; closes `source` at its end.
std::string read_available(Descriptor& source) {
  std::array<char, 65536> buffer;
  const auto count = ::read(source.get(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) source.close();
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace

ChildProcess::ChildProcess(const Command& command, const Env& env) : stop_(env.stop_token()) {
  std::signal(SIGPIPE, SIG_IGN);  // a child that stops reading must not end us
  if (!command.outlasts_engines) orphans_.emplace();
  Pipe input;
  Pipe output;
  Pipe errors;
  Pipe lifeline;
  const Descriptor nowhere(::open("/dev/null", O_WRONLY | O_CLOEXEC));
  // The guardian comes first, so that no child ever runs unguarded for longer than one write.
  guardian_ = spawn(Command::shell(R"(read group && { read _; kill -s KILL -- "-$group"; })"),
                    {lifeline.reader.get(), nowhere.get(), nowhere.get()}, false, env);
  lifeline_ = std::move(lifeline.writer);
  try {
    pid_ =
        spawn(command, {input.reader.get(), output.writer.get(), errors.writer.get()}, true, env);
  } catch (const Error&) {
    lifeline_.close();
    reap(guardian_);
    throw;
  }
  ::dprintf(lifeline_.get(), "%d\n", pid_);
  input_ = non_blocking(std::move(input.writer));
  output_ = non_blocking(std::move(output.reader));
  errors_ = non_blocking(std::move(errors.reader));
}

ChildProcess::~ChildProcess() {
  const bool was_listening = static_cast<bool>(input_);
  input_.close();
  if (!ends_within(was_listening && !stop_.stop_requested() ? 1 : 0)) {
    ::kill(-pid_, SIGTERM);
    ends_within(stop_.stop_requested() ? 1 : 3);
  }
  // The leader is reaped last: until then its number cannot go to another process group.
  ::kill(-pid_, SIGKILL);
  lifeline_.close();
  reap(guardian_);
  reap(pid_);
}

bool ChildProcess::ends_within(double seconds) {
  // Open pipes mean that something in the group still runs, such as a server behind a shell.
  const auto ended = [&] { return exit_code_ && !output_ && !errors_; };
  const Stopwatch watch(clock_);
  do {
    pump(std::min(seconds, 0.02));
    unread_.clear();
  } while (!ended() && watch.seconds() < seconds);
  return ended();
}

void ChildProcess::send(std::string_view bytes) {
  unsent_ += bytes;
  write_input();
}

void ChildProcess::write_input() {
  const auto written = ::write(input_.get(), unsent_.data(), unsent_.size());
  if (written > 0) unsent_.erase(0, static_cast<std::size_t>(written));
  if (written < 0 && errno != EAGAIN && errno != EINTR) unsent_.clear();
}

bool ChildProcess::read_output() {
  const std::string bytes = read_available(output_);
  if (unread_.size() < kLongestLine) {
    unread_ += bytes;
  } else if (const auto end = bytes.find('\n'); end != std::string::npos) {
    unread_ += bytes.substr(end);
  }
  return !bytes.empty();
}

bool ChildProcess::read_errors() {
  const std::string bytes = read_available(errors_);
  append_to_log(bytes);
  return !bytes.empty();
}

void ChildProcess::check_exit() {
  siginfo_t info{};
  if (exit_code_ || ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
      info.si_pid == 0) {
    return;
  }
  signal_ = info.si_code == CLD_EXITED ? 0 : info.si_status;
  exit_code_ = signal_ == 0 ? info.si_status : 128 + signal_;
}

bool ChildProcess::pump(double wait_s) {
  // With both pipes closed the end is near, and only polling can notice it.
  const double longest_s = output_ || errors_ ? 0.25 : 0.001;
  std::array<pollfd, 3> watched{{{output_.get(), POLLIN, 0},
                                 {errors_.get(), POLLIN, 0},
                                 {unsent_.empty() ? -1 : input_.get(), POLLOUT, 0}}};
  ::poll(watched.data(), watched.size(),
         static_cast<int>(std::ceil(1e3 * std::clamp(wait_s, 0.0, longest_s))));
  const bool output_came = watched[0].revents != 0 && read_output();
  const bool errors_came = watched[1].revents != 0 && read_errors();
  if (watched[2].revents != 0) write_input();
  check_exit();
  return output_came || errors_came;
}

std::optional<std::string> ChildProcess::take_line() {
  auto end = unread_.find('\n');
  if (end == std::string::npos && !output_ && !unread_.empty()) end = unread_.size();
  if (end == std::string::npos) return std::nullopt;
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

std::optional<std::string> ChildProcess::read_line(double timeout_s) {
  const Stopwatch watch(clock_);
  for (bool more_may_come = true;;) {
    stop_.throw_if_stopped();
    if (auto line = take_line()) return line;
    if (!more_may_come) return std::nullopt;
    const bool had_ended = exit_code_.has_value();
    const bool output_came = pump(had_ended ? 0 : timeout_s - watch.seconds());
    more_may_come = (output_came || !had_ended) && watch.seconds() < timeout_s;
  }
}

bool ChildProcess::wait(double timeout_s) {
  const Stopwatch watch(clock_);
  while (const auto line = read_line(timeout_s - watch.seconds())) {
    log(*line);
    if (watch.seconds() >= timeout_s) break;
  }
  return exit_code_.has_value();
}

std::string ChildProcess::describe_exit() const {
  if (!exit_code_) return "is still running";
  if (signal_ == 0) return fmt::format("exited with status {}", *exit_code_);
  return fmt::format("was killed by signal {} ({})", signal_, ::strsignal(signal_));
}

void ChildProcess::log(std::string_view line) {
  append_to_log(line.substr(0, kLongestLoggedLine));
  append_to_log("\n");
}

void ChildProcess::append_to_log(std::string_view bytes) {
  log_ += bytes;
  if (log_.size() <= 2 * kLogBytes) return;
  log_.erase(0, log_.find_first_of(" \n", log_.size() - kLogBytes));
}

std::string ChildProcess::log_tail() const {
  constexpr std::size_t most_lines = 8;
  const auto lines = split(replace_all(without_secrets(log_), "\r", "\n"), '\n');
  std::string words = lines.empty() ? "" : "; its last output:";
  for (auto i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
    words += "\n    | " + printable(lines[i].substr(0, 300));
  }
  return words;
}

}  // namespace ecocompute
