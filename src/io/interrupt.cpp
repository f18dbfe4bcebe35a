#include "io/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

#include "core/error.hpp"

namespace ecocompute {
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
