// A child process that cannot outlive us, flood our memory or block us for ever.
//
// The child leads a process group. A guardian waits on a pipe that only we hold, and kills that
// group when the pipe closes, so even kill -9 leaves nothing behind. Subprocess libraries offer
// neither, which is why this is written on POSIX.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/env.hpp"
#include "base/file/descriptor.hpp"

namespace ecocompute {

/// Ends descendants that left their parent's process group, as those of `setsid`, `timeout` and
/// torchrun do. One watch is held for as long as a child of ours runs. We adopt such descendants
/// when their parent dies, and end them along with the last watch. Nothing can do that for us after
/// kill -9.
class OrphanWatch {
 public:
  OrphanWatch();
  OrphanWatch(const OrphanWatch&) = delete;
  OrphanWatch& operator=(const OrphanWatch&) = delete;
  ~OrphanWatch();
};

// The child process itself.

struct Command {
  /// The program, which is looked up on PATH, followed by its arguments.
  std::vector<std::string> arguments;
  /// These are set on top of the variables of the Env.
  std::map<std::string, std::string> environment;
  /// Set this for a child that keeps running beside the engines, such as a meter's command. The
  /// orphans of other children are then ended without waiting for this one.
  bool outlasts_engines = false;

  static Command shell(const std::string& line) { return {{"/bin/sh", "-c", line}, {}}; }
};

class ChildProcess {
 public:
  /// Throws measurement_failed if the program cannot be started. The thread that calls this must
  /// outlive the child.
  ChildProcess(const Command& command, const Env& env);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  /// Closes stdin, then sends SIGTERM, then SIGKILL, until the whole group is gone.
  ~ChildProcess();

  /// Queues bytes for stdin; they are written while we read or wait.
  void send(std::string_view bytes);
  void close_input() { input_.close(); }

  /// The next line of stdout. Nothing after `timeout_s`, or once the child has ended and its
  /// lines are used up: exit_code() tells which. A line past 1 MiB is cut. Throws on Ctrl-C.
  std::optional<std::string> read_line(double timeout_s);

  /// Waits for the end, logging stdout; false if `timeout_s` passed first. Throws on Ctrl-C.
  bool wait(double timeout_s);

  /// The exit code is absent while the child runs, and is 128 + N after signal N.
  std::optional<int> exit_code() const { return exit_code_; }
  /// "exited with status 1", "was killed by signal 9 (Killed)".
  std::string describe_exit() const;

  /// Adds a line to the log, which holds the end of stderr.
  void log(std::string_view line);
  /// The log's last lines, indented under a heading, to append to an error; empty if it is silent.
  std::string log_tail() const;

 private:
  /// Moves whatever can move within `wait_s`; returns whether any output came.
  bool pump(double wait_s);
  bool read_output();
  bool read_errors();
  void write_input();
  void check_exit();
  std::optional<std::string> take_line();
  void append_to_log(std::string_view bytes);
  bool ends_within(double seconds);

  StopToken stop_;
  /// A child runs in real time, whatever clock the Env has, and so must its time-outs.
  SystemClock clock_;
  std::optional<OrphanWatch> orphans_;
  pid_t pid_ = -1;
  pid_t guardian_ = -1;
  Descriptor input_, output_, errors_, lifeline_;
  std::string unsent_, unread_, log_;
  std::optional<int> exit_code_;
  int signal_ = 0;
};

}  // namespace ecocompute
