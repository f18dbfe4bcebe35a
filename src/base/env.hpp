// Everything that the program takes from its surroundings: the time, the request to stop, the
// environment variables, the user's folders, and somewhere to report progress.
//
// `main` makes one Env and passes it down. A test makes its own, with a simulated clock and other
// variables, and runs the same code. An Env is a handle: it is cheap to copy, its copies share one
// stop token, and any thread may use it. Its clock and its log must outlive all its copies.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/file/files.hpp"

namespace ecocompute {

/// What is happening at the moment, and how far the whole job has come if that is known.
struct Status {
  /// An empty activity removes the status. It leaves out the time, which the log adds.
  std::string activity;
  /// From 0 to 1.
  std::optional<double> share_done;
  std::optional<double> seconds_left;
};

/// How long work talks to whoever is waiting. Code writes to it through its Env. This base class
/// discards everything.
class Log {
 public:
  virtual ~Log() = default;

  /// Reports a line that stays on the screen, and removes the status.
  virtual void note(const std::string& /*line*/) {}
  /// Reports a finished step of work that has a status. A log keeps the line, but on a terminal the
  /// progress bar takes its place, unless --verbose is given.
  virtual void step(const std::string& line) { note(line); }
  /// The next call replaces it. This is cheap enough to call many times a second.
  virtual void status(const Status& /*status*/) {}
  /// Reports something that weakens the result, with its evidence and its remedy. A session keeps
  /// these.
  virtual void warn(const std::string& /*line*/) {}
};

// The request to stop, and the Env that holds it with all the rest.

/// Says whether the work should end early. Copies share their state.
class StopToken {
 public:
  /// This is safe to call in a signal handler.
  void request_stop() const { requested_->store(true); }
  bool stop_requested() const { return requested_->load(); }
  /// Throws an Error with ExitCode::interrupted once a stop has been requested, so that destructors
  /// end children and finished work is saved.
  void throw_if_stopped() const;

 private:
  std::shared_ptr<std::atomic<bool>> requested_ = std::make_shared<std::atomic<bool>>(false);
};

class Env {
 public:
  using Variables = std::map<std::string, std::string, std::less<>>;

  /// The log of a new Env discards everything; see with_log().
  Env(Clock& clock, Variables variables);
  /// The real clock, and the variables that this process has at the moment.
  static Env system();

  /// A copy that reports to `log`.
  Env with_log(Log& log) const;
  /// A copy that reports nothing.
  Env silenced() const;

  Clock& clock() const { return *clock_; }
  /// The time of day, such as "2026-10-03T08:15:00.123456Z".
  std::string utc_now() const;
  /// Waits on the clock, but throws like throw_if_stopped() as soon as a stop is requested.
  void pause(double seconds) const;

  const StopToken& stop_token() const { return stop_; }
  bool stop_requested() const { return stop_.stop_requested(); }
  void throw_if_stopped() const { stop_.throw_if_stopped(); }

  /// All the environment variables, including the empty ones. A child process inherits these.
  const Variables& variables() const { return *variables_; }
  /// Returns nothing if the variable is unset or empty.
  std::optional<std::string> variable(std::string_view name) const;
  /// Like `variable`, but for a path. It expands ~ and $NAME, which .env files and quotes leave as
  /// typed.
  std::optional<fs::path> path_variable(std::string_view name) const;

  /// The folder for what cannot be made again: ECOCOMPUTE_HOME, or else the XDG data folder. It may
  /// not exist yet.
  fs::path data_folder() const;
  /// The folder for models and Python environments: ECOCOMPUTE_HOME/cache, or else the XDG cache
  /// folder.
  fs::path cache_folder() const;
  /// The user's store of results.
  fs::path store_path() const { return data_folder() / "store.sqlite"; }
  /// The first executable of that name on PATH.
  std::optional<fs::path> find_program(std::string_view name) const;

  /// These write to the log, whose interface says what each kind of line is for.
  void note(const std::string& line) const { log_->note(line); }
  void step(const std::string& line) const { log_->step(line); }
  void status(const Status& status) const { log_->status(status); }
  void status(const std::string& activity) const { log_->status({.activity = activity}); }
  void warn(const std::string& line) const { log_->warn(line); }
  /// Call this when the work that the status describes has ended.
  void clear_status() const { log_->status({}); }

 private:
  fs::path xdg_folder(std::string_view variable_name, std::string_view below_home) const;

  Clock* clock_;
  Log* log_;
  StopToken stop_;
  std::shared_ptr<const Variables> variables_;
};

// Ctrl-C as an exception, so that destructors stop children and finished work is saved.

/// From now on SIGINT, SIGTERM and SIGHUP only request a stop of `token`, and a broken pipe is an
/// error code. A second SIGINT, a second or more after the first, ends the process at once.
void catch_interrupts(const StopToken& token);

// Where the running program is installed. The user's own folders come from Env.

inline fs::path executable_path() { return fs::read_symlink("/proc/self/exe"); }

/// PREFIX/libexec/ecocompute for PREFIX/bin/ecocompute: the workers and what they need.
inline fs::path libexec_folder() {
  return executable_path().parent_path().parent_path() / "libexec" / "ecocompute";
}

}  // namespace ecocompute
