#include "api/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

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

}  // namespace ecocompute
