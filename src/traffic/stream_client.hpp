// Thousands of streamed HTTP replies on one thread, over connections that stay open.
//
// A token costs one read here. That is why this is written on epoll, and not on libcurl as
// ServerClient is: at 100,000 tokens a second, the client's own time shows as the server's latency.
#pragma once

#include <chrono>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traffic/socket.hpp"

namespace ecocompute {

/// Takes one reply. Its functions must not call the client.
class ReplySink {
 public:
  virtual ~ReplySink() = default;

  virtual void on_body(unsigned status, std::string_view bytes) = 0;
  /// While this is true, the reply's bytes are read ahead of those of other replies.
  virtual bool is_urgent() const { return false; }
  /// The last call. `fault` is empty if the whole reply came.
  virtual void on_end(unsigned status, const std::string& fault) = 0;
};

class StreamClient {
 public:
  /// `peer` must outlive this. Destroying it closes every connection, which cancels its request.
  StreamClient(const Peer& peer, const std::optional<std::string>& key);
  StreamClient(const StreamClient&) = delete;
  StreamClient& operator=(const StreamClient&) = delete;
  ~StreamClient();

  /// Never waits for another request. `sink` must live until its end, or the client's.
  void post(std::string_view json, ReplySink& sink);
  /// Passes on some of what has come. If nothing has, it waits, until `deadline` at most.
  void poll(std::chrono::steady_clock::time_point deadline);

 private:
  struct Connection;

  void send(std::string request, ReplySink& sink, bool may_reuse);
  /// Returns how many were ready.
  int serve_ready(const Descriptor& events, int timeout_ms);
  void serve(Connection& connection, bool readable, bool hung_up);
  void read_reply(Connection& connection, bool hung_up);
  void close(Connection& connection, const std::string& fault);

  const Peer& peer_;
  std::string head_;
  Descriptor events_;
  /// A second epoll set for the urgent replies, since one set hands out events in order of arrival.
  Descriptor urgent_events_;
  /// Whether the last wait left events behind.
  bool behind_ = false;
  Descriptor timer_;
  std::chrono::steady_clock::time_point timer_set_;
  std::list<Connection> connections_;
  /// Closed, but an event in hand may still point to them.
  std::list<Connection> closed_;
  std::vector<Connection*> idle_;
  std::vector<char> buffer_;
};

}  // namespace ecocompute
