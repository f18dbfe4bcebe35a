#include "api/connection.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/clock.hpp"

namespace ecocompute {
namespace {

constexpr std::chrono::seconds kLongestLinger(2);

}  // namespace

Connection::Connection(Descriptor socket, std::string peer, Clock::duration patience)
    : socket_(std::move(socket)), peer_(std::move(peer)), patience_(patience) {}

bool Connection::wait_for(short event) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    if (left.count() <= 0) break;
    pollfd wanted{.fd = socket_.get(), .events = event};
    const int ready = ::poll(&wanted, 1, static_cast<int>(left.count()));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  }
  timed_out_ = true;
  return false;
}

bool Connection::receive() {
  std::array<char, 4096> buffer{};
  while (wait_for(POLLIN)) {
    const ssize_t got = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (got > 0) unread_.append(buffer.data(), static_cast<std::size_t>(got));
    return got > 0;
  }
  return false;
}

bool Connection::begin_request() {
  idle_ = true;
  deadline_ = Clock::now() + patience_;
  if (unread_.empty() && !receive()) return false;
  idle_ = false;
  deadline_ = Clock::now() + patience_;
  return true;
}

void Connection::begin_response() {
  const Clock::time_point now = Clock::now();
  last_served_ = now;
  deadline_ = now + patience_;
}

bool Connection::send(std::string_view bytes) {
  do {
    const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
  } while (!bytes.empty() && wait_for(POLLOUT));
  return bytes.empty();
}

void Connection::finish() {
  // Closing with unread bytes resets the connection, which can discard a response on its way.
  ::shutdown(socket_.get(), SHUT_WR);
  deadline_ = Clock::now() + std::min<Clock::duration>(patience_, kLongestLinger);
  while (!idle_ && receive()) unread_.clear();
}

void Connection::end_if_idle() {
  if (idle_) ::shutdown(socket_.get(), SHUT_RD);
}

void Connection::cut() { ::shutdown(socket_.get(), SHUT_RDWR); }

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
