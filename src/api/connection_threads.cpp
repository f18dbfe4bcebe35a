#include "api/connection_threads.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <system_error>

#include "io/clock.hpp"

namespace ecocompute {
namespace {

constexpr double kSecondsToFinish = 2;

std::size_t sockets_allowed() {
  constexpr rlim_t kept_for_other_files = 16;
  rlimit limit{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::max(limit.rlim_cur, kept_for_other_files + 1) - kept_for_other_files;
}

}  // namespace

ConnectionThreads::ConnectionThreads(std::size_t most, std::function<bool(Connection&)> serve)
    : most_(std::min(most, sockets_allowed())), serve_(std::move(serve)) {}

ConnectionThreads::~ConnectionThreads() {
  stopping_ = true;
  // The clients are at real sockets, so their time is the system's.
  SystemClock clock;
  for (const Stopwatch waited(clock); !entries_.empty() && waited.seconds() < kSecondsToFinish;) {
    for (Entry& entry : entries_) entry.connection->end_if_idle();
    clock.sleep(0.01);
    collect_finished();
  }
  for (Entry& entry : entries_) entry.connection->cut();
}

void ConnectionThreads::add(std::unique_ptr<Connection> connection) {
  collect_finished();
  if (entries_.size() >= most_) drop_stalest();
  Entry& entry = entries_.emplace_back(std::move(connection));
  try {
    entry.thread = std::jthread([this, &entry] { run(entry); });
  } catch (const std::system_error&) {
    // The system allows no more threads: this client is lost, but the next finds room.
    entries_.pop_back();
    drop_stalest();
  }
}

void ConnectionThreads::collect_finished() {
  entries_.remove_if([](const Entry& entry) { return entry.finished.load(); });
}

void ConnectionThreads::run(Entry& entry) {
  Connection& connection = *entry.connection;
  try {
    while (connection.begin_request() && serve_(connection) && !stopping_) {
    }
    connection.finish();
  } catch (const std::exception&) {
    connection.cut();  // such as a lack of memory, which must not end the other connections
  }
  entry.finished = true;
}

void ConnectionThreads::drop_stalest() {
  const auto stalest = std::ranges::min_element(
      entries_, {}, [](const Entry& entry) { return entry.connection->last_served(); });
  if (stalest == entries_.end()) return;
  stalest->connection->cut();
  entries_.erase(stalest);
}

}  // namespace ecocompute
