// A thread for each connection, up to a limit. At the limit a newcomer takes the place of the
// connection that has gone longest without an answer, so slow clients cannot keep others out.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <thread>

#include "api/connection.hpp"

namespace ecocompute {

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
