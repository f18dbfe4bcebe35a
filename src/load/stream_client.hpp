// The load generator's HTTP client, and its connections, with or without TLS, which never block.
#pragma once

#include <sys/socket.h>

#include <chrono>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/env.hpp"
#include "base/file/descriptor.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace ecocompute {

/// An error on a connection. It fails one request, and nothing else.
class SocketFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where a URL leads, looked up once.
struct Peer {
  /// Throws measurement_failed if nothing listens there.
  Peer(const std::string& url, const Env& env);

  std::string host;
  /// The host and port as the URL has them.
  std::string authority;
  std::string path;
  sockaddr_storage address{};
  socklen_t address_size = 0;
  /// Null for plain HTTP.
  std::shared_ptr<ssl_ctx_st> tls;
};

/// One connection to a server. Any of its calls may throw SocketFault.
class Socket {
 public:
  /// Begins to connect.
  explicit Socket(const Peer& peer);

  int descriptor() const { return descriptor_.get(); }
  /// How many bytes it took, which may be none.
  std::size_t write(std::string_view bytes);
  /// How many bytes came, which may be none; nothing once the server has closed it.
  std::optional<std::size_t> read(std::span<char> buffer);
  /// Whether a read that did not fill its buffer may have left bytes behind.
  bool reads_in_records() const { return tls_ != nullptr; }

 private:
  std::optional<std::size_t> outcome_of_tls(int result) const;

  Descriptor descriptor_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
};

// Thousands of streamed HTTP replies on one thread, over connections that stay open.
//
// A token costs one read here. That is why this is written on epoll, and not on libcurl as
// ServerClient is: at 100,000 tokens a second, the client's own time shows as the server's latency.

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
