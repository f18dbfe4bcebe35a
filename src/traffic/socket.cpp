#include "traffic/socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>

#include "core/error.hpp"
#include "engine/http_client.hpp"

namespace ecocompute {
namespace {

std::shared_ptr<SSL_CTX> tls_context(const Env& env) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_default_verify_paths(context.get());
  if (const auto bundle = certificate_bundle(env))
    SSL_CTX_load_verify_file(context.get(), bundle->c_str());
  return context;
}

/// Zero where the call would have had to wait.
std::size_t moved_by(ssize_t result) {
  if (result >= 0) return static_cast<std::size_t>(result);
  if (errno == EAGAIN || errno == EINTR) return 0;
  throw SocketFault(system_message());
}

}  // namespace

Peer::Peer(const std::string& url, const Env& env) {
  const Url parts = Url::parse(url).value_or(Url());
  host = parts.host;
  path = parts.path;
  authority = host + ":" + parts.port;
  if (host.starts_with('[')) host = host.substr(1, host.size() - 2);
  if (parts.scheme == "https") tls = tls_context(env);
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  // RFC 6761 gives all such names to the loopback, which not every resolver knows.
  const char* name = host.ends_with(".localhost") ? "localhost" : host.c_str();
  const int fault = ::getaddrinfo(name, parts.port.c_str(), &wanted, &first);
  if (fault != 0) throw measurement_failed("cannot look up " + host + ": " + ::gai_strerror(fault));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  // A name has several addresses, such as ::1 and 127.0.0.1, and a server may listen on only one.
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const Descriptor trial(::socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{.tv_sec = 5};
    ::setsockopt(trial.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (::connect(trial.get(), each->ai_addr, each->ai_addrlen) != 0) continue;
    address_size = each->ai_addrlen;
    std::memcpy(&address, each->ai_addr, address_size);
    return;
  }
  throw measurement_failed("cannot connect to " + authority,
                           "Traffic goes straight to the server, never through a proxy.");
}

Socket::Socket(const Peer& peer)
    : descriptor_(::socket(peer.address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
      tls_(peer.tls ? SSL_new(peer.tls.get()) : nullptr, SSL_free) {
  if (!descriptor_) throw SocketFault("the client has no socket left: " + system_message());
  const int on = 1;
  ::setsockopt(descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const auto* address = reinterpret_cast<const sockaddr*>(&peer.address);
  if (::connect(descriptor(), address, peer.address_size) != 0 && errno != EINPROGRESS)
    throw SocketFault(system_message());
  if (!tls_) return;
  SSL_set_fd(tls_.get(), descriptor());
  SSL_set1_host(tls_.get(), peer.host.c_str());
  SSL_set_tlsext_host_name(tls_.get(), peer.host.c_str());
  SSL_set_connect_state(tls_.get());
}

std::size_t Socket::write(std::string_view bytes) {
  if (!tls_) return moved_by(::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  return outcome_of_tls(SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())))
      .value_or(0);
}

std::optional<std::size_t> Socket::read(std::span<char> buffer) {
  if (tls_) {
    return outcome_of_tls(SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size())));
  }
  const ssize_t count = ::recv(descriptor(), buffer.data(), buffer.size(), 0);
  return count == 0 ? std::nullopt : std::optional(moved_by(count));
}

std::optional<std::size_t> Socket::outcome_of_tls(int result) const {
  if (result > 0) return result;
  const int fault = SSL_get_error(tls_.get(), result);
  if (fault == SSL_ERROR_WANT_READ || fault == SSL_ERROR_WANT_WRITE) return 0;
  if (fault == SSL_ERROR_ZERO_RETURN) return std::nullopt;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  const std::string cause = reason != nullptr ? reason : system_message();
  ERR_clear_error();
  throw SocketFault(cause);
}

}  // namespace ecocompute
