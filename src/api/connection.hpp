// The server's connections, and the threads that serve them. A connection's deadlines cover a whole
// request or response, so a client gains no time by sending or taking one byte now and then.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "base/file/descriptor.hpp"

namespace ecocompute {

/// One client's socket. One thread reads and writes it; any other may call last_served, end_if_idle
/// and cut.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// `socket` does not block. `patience` is the time allowed for each of: staying silent between
  /// requests, sending a request, and taking a response.
  Connection(Descriptor socket, std::string peer, Clock::duration patience);

  /// The client's address.
  const std::string& peer() const { return peer_; }

  /// Waits for the first byte of the next request; false if none comes.
  bool begin_request();
  /// What has been received and not yet consumed.
  std::string_view unread() const { return unread_; }
  void consume(std::size_t count) { unread_.erase(0, count); }
  /// Waits for more bytes; false at the end of the stream, or past the deadline.
  bool receive();
  bool timed_out() const { return timed_out_; }

  void begin_response();
  /// False if the client has gone, or does not take all of `bytes` before the deadline.
  bool send(std::string_view bytes);

  /// Lets the client read our last response before the socket closes.
  void finish();

  /// When it opened, or began its latest response.
  Clock::time_point last_served() const { return last_served_.load(); }
  void end_if_idle();
  /// Makes every wait of the serving thread return at once.
  void cut();

 private:
  bool wait_for(short event);

  Descriptor socket_;
  std::string peer_;
  Clock::duration patience_;

  Clock::time_point deadline_;
  bool timed_out_ = false;
  /// Received bytes are kept between requests, as a client may send the next before it has our
  /// answer.
  std::string unread_;

  std::atomic<Clock::time_point> last_served_{Clock::now()};
  std::atomic<bool> idle_{true};
};

// A thread for each connection, up to a limit. At the limit a newcomer takes the place of the
// connection that has gone longest without an answer, so slow clients cannot keep others out.

/// Only one thread may call its methods.
class ConnectionThreads {
 public:
  /// `serve` answers one request, and returns whether the connection may carry another.
  /// `most` is lowered to what the limit on open files allows.
  ConnectionThreads(std::size_t most, std::function<bool(Connection&)> serve);
  ConnectionThreads(const ConnectionThreads&) = delete;
  ConnectionThreads& operator=(const ConnectionThreads&) = delete;
  /// Gives requests that have begun a moment to finish, then cuts them off.
  ~ConnectionThreads();

  void add(std::unique_ptr<Connection> connection);
  /// Frees the threads and sockets of connections that have ended.
  void collect_finished();

 private:
  struct Entry {
    std::unique_ptr<Connection> connection;
    std::atomic<bool> finished{false};
    /// Last, so that it is joined before the socket closes.
    std::jthread thread;
  };

  void run(Entry& entry);
  void drop_stalest();

  std::size_t most_;
  std::function<bool(Connection&)> serve_;
  std::atomic<bool> stopping_{false};
  std::list<Entry> entries_;
};

}  // namespace ecocompute
