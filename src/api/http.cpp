#include "api/http.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <thread>

#include "api/connection.hpp"
#include "api/http_exchange.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr int kMillisecondsBetweenSignalChecks = 100;

/// One end of a connection, as the system's calls fill it in.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  /// The host and the port, both in digits.
  std::pair<std::string, std::string> text() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    ::getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
  }
};

void set_socket_option(const Descriptor& socket, int level, int option, int value) {
  ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

/// Listens on the first address of the host that can be bound.
Descriptor open_listener(const HttpOptions& options) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status =
      ::getaddrinfo(options.host.c_str(), std::to_string(options.port).c_str(), &wanted, &first);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::string fault = status == EAI_AGAIN ? ::gai_strerror(status) : "no such address";
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    Descriptor socket(::socket(each->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    // With this, "::" takes IPv4 clients too, whatever the system's default is.
    if (each->ai_family == AF_INET6) set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (::bind(socket.get(), each->ai_addr, each->ai_addrlen) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0)
      return socket;
    fault = system_message();
  }
  throw usage_error(
      fmt::format("cannot listen on {}, port {}: {}", options.host, options.port, fault),
      "Choose another --host or --port; --port 0 takes any free one.");
}

/// Null if no client comes before it is time to look for a signal again.
std::unique_ptr<Connection> accept_client(const Descriptor& listener, const HttpOptions& options) {
  pollfd wanted{.fd = listener.get(), .events = POLLIN};
  if (::poll(&wanted, 1, kMillisecondsBetweenSignalChecks) <= 0) return nullptr;
  SocketAddress peer;
  Descriptor client(
      ::accept4(listener.get(), peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!client) {
    // Short of files or memory, the client stays in the queue and poll would not wait.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return nullptr;
  }
  set_socket_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
  return std::make_unique<Connection>(
      std::move(client), peer.text().first,
      std::chrono::duration_cast<Connection::Clock::duration>(Seconds(options.timeout_s)));
}

}  // namespace

void serve_http(const HttpOptions& options, const HttpHandler& handler, const StopToken& stop,
                const std::function<void(const std::string& origin)>& on_listening) {
  ConnectionThreads threads(options.most_connections, [&](Connection& connection) {
    return serve_request(connection, options, handler);
  });
  // Made after the threads, so that it closes before they finish their last requests.
  const Descriptor listener = open_listener(options);
  SocketAddress own;
  ::getsockname(listener.get(), own.get(), &own.size);
  const std::string host = contains(options.host, ":") ? "[" + options.host + "]" : options.host;
  on_listening(fmt::format("http://{}:{}", host, own.text().second));

  while (!stop.stop_requested()) {
    threads.collect_finished();
    if (auto client = accept_client(listener, options)) threads.add(std::move(client));
  }
}

}  // namespace ecocompute
