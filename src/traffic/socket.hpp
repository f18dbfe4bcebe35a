// The load generator's HTTP client, and its connections, with or without TLS, which never block.
#pragma once

#include <sys/socket.h>

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "io/descriptor.hpp"
#include "io/env.hpp"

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

}  // namespace ecocompute
