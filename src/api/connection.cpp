#include "api/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

namespace ecocompute {
namespace {

constexpr std::chrono::seconds kLongestLinger(2);

}  // namespace

Connection::Connection(Descriptor socket, Clock::duration patience, std::size_t most_request_bytes)
    : socket_(std::move(socket)), patience_(patience), most_request_bytes_(most_request_bytes) {}

bool Connection::wait_for(short event) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
    if (left.count() <= 0) break;
    pollfd wanted{.fd = socket(), .events = event};
    const int ready = ::poll(&wanted, 1, static_cast<int>(left.count()));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  }
  timed_out_ = true;
  return false;
}

ssize_t Connection::fill() {
  next_ = end_ = 0;
  while (wait_for(POLLIN)) {
    const ssize_t got = ::recv(socket(), buffer_.data(), buffer_.size(), 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    end_ = static_cast<std::size_t>(std::max<ssize_t>(got, 0));
    return got;
  }
  return -1;
}

bool Connection::begin_request() {
  idle_ = true;
  deadline_ = Clock::now() + patience_;
  if (!has_unread_bytes() && fill() <= 0) return false;
  idle_ = false;
  deadline_ = Clock::now() + patience_;
  request_bytes_ = 0;
  return true;
}

ssize_t Connection::read(std::span<char> into) {
  if (timed_out_ || request_bytes_ >= most_request_bytes_) return -1;
  if (!has_unread_bytes()) {
    if (const ssize_t got = fill(); got <= 0) return got;
  }
  const std::size_t count = std::min(into.size(), end_ - next_);
  std::memcpy(into.data(), &buffer_[next_], count);
  next_ += count;
  request_bytes_ += count;
  return static_cast<ssize_t>(count);
}

void Connection::begin_response() {
  const Clock::time_point now = Clock::now();
  last_served_ = now;
  deadline_ = now + patience_;
}

ssize_t Connection::write(std::string_view bytes) {
  do {
    const ssize_t sent = ::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0 || (errno != EAGAIN && errno != EINTR)) return sent;
  } while (wait_for(POLLOUT));
  return -1;
}

void Connection::finish() {
  // Closing with unread bytes resets the connection, which can discard a response on its way.
  ::shutdown(socket(), SHUT_WR);
  deadline_ = Clock::now() + std::min<Clock::duration>(patience_, kLongestLinger);
  while (!idle_ && fill() > 0) {
  }
}

void Connection::end_if_idle() {
  if (idle_) ::shutdown(socket(), SHUT_RD);
}

void Connection::cut() { ::shutdown(socket(), SHUT_RDWR); }

}  // namespace ecocompute
