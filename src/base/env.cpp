#include "base/env.hpp"

#include <fmt/chrono.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <ctime>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// How long a pause may take to notice a request to stop.
constexpr double kLongestSleepS = 0.05;

Log& silent_log() {
  static Log log;
  return log;
}

}  // namespace

void StopToken::throw_if_stopped() const {
  if (stop_requested()) throw Error(ExitCode::interrupted, "interrupted");
}

Env::Env(Clock& clock, Variables variables)
    : clock_(&clock),
      log_(&silent_log()),
      variables_(std::make_shared<const Variables>(std::move(variables))) {}

Env Env::system() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos)
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  static SystemClock clock;
  return {clock, std::move(variables)};
}

Env Env::with_log(Log& log) const {
  Env copy = *this;
  copy.log_ = &log;
  return copy;
}

Env Env::silenced() const { return with_log(silent_log()); }

std::string Env::utc_now() const { return fmt::format("{:%FT%T}Z", clock_->time_of_day()); }

void Env::pause(double seconds) const {
  const double end_s = clock_->now() + seconds;
  throw_if_stopped();
  while (clock_->now() < end_s) {
    clock_->sleep(std::min(kLongestSleepS, end_s - clock_->now()));
    throw_if_stopped();
  }
}

std::optional<std::string> Env::variable(std::string_view name) const {
  const auto found = variables_->find(name);
  if (found == variables_->end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<fs::path> Env::path_variable(std::string_view name) const {
  auto path = variable(name);
  if (!path) return std::nullopt;
  if (*path == "~" || path->starts_with("~/")) path->replace(0, 1, "${HOME}");
  for (auto at = path->find('$'); at != std::string::npos; at = path->find('$', at)) {
    const bool braced = path->compare(at, 2, "${") == 0;
    const std::size_t start = at + (braced ? 2 : 1);
    const std::size_t end =
        std::min(upper(*path).find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_", start),
                 path->size());
    const auto value = variable(path->substr(start, end - start));
    if (value) path->replace(at, end + (braced ? 1 : 0) - at, *value);
    at += value ? value->size() : 1;
  }
  return *path;
}

fs::path Env::xdg_folder(std::string_view variable_name, std::string_view below_home) const {
  if (const auto folder = path_variable(variable_name)) return *folder / "ecocompute";
  if (const auto home = variable("HOME")) return fs::path(*home) / below_home / "ecocompute";
  if (const passwd* user = ::getpwuid(::getuid())) {
    return fs::path(user->pw_dir) / below_home / "ecocompute";
  }
  throw usage_error("this user has no home folder", "Set ECOCOMPUTE_HOME to a writable folder.");
}

fs::path Env::data_folder() const {
  if (const auto home = path_variable("ECOCOMPUTE_HOME")) return fs::absolute(*home);
  return xdg_folder("XDG_DATA_HOME", ".local/share");
}

fs::path Env::cache_folder() const {
  if (variable("ECOCOMPUTE_HOME")) return data_folder() / "cache";
  return xdg_folder("XDG_CACHE_HOME", ".cache");
}

std::optional<fs::path> Env::find_program(std::string_view name) const {
  for (const auto& folder : split(variable("PATH").value_or("/usr/bin:/bin"), ':')) {
    fs::path candidate = fs::path(folder) / name;
    std::error_code not_there;
    if (fs::is_regular_file(candidate, not_there) && ::access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

namespace {

std::atomic<std::time_t> first_signal_at{0};
/// It is never freed, because a signal may come while the process is exiting.
std::atomic<const StopToken*> signalled_token{nullptr};

void on_signal(int number) {
  signalled_token.load()->request_stop();
  // `timeout` and some shells deliver one Ctrl-C twice; only a later one means "now".
  const std::time_t now = std::time(nullptr);
  std::time_t first = 0;
  if (!first_signal_at.compare_exchange_strong(first, now) && number == SIGINT && now > first + 1) {
    ::_exit(static_cast<int>(ExitCode::interrupted));
  }
}

}  // namespace

void catch_interrupts(const StopToken& token) {
  signalled_token = new StopToken(token);
  struct sigaction action{};
  action.sa_handler = on_signal;
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) ::sigaction(SIGHUP, &action, nullptr);  // respect nohup
  std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace ecocompute
