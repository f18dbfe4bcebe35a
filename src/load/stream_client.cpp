#include "load/stream_client.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>

#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <cstring>
#include <span>

#include "base/error.hpp"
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
  if (fault != 0)
    throw measurement_failed("cannot look up " + host + ": " + ::gai_strerror(fault),
                             "Check the host name in the server's URL.");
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
                           "Check that the server is running at that address. Requests under load "
                           "go straight to it, and never through a proxy.");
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

namespace {

namespace http = boost::beast::http;

/// Few enough that the caller's schedule is looked at several times in a millisecond.
constexpr int kEventsAtOnce = 32;
constexpr std::size_t kReadBytes = 65536;

/// Raises the limit on open files, since each request needs a socket and the usual limit is 1,024.
void allow_every_descriptor() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

/// Hands a reply's body on as it comes, with its chunks undone.
class ReplyParser : public http::basic_parser<false> {
 public:
  explicit ReplyParser(ReplySink& sink) : sink_(sink) {
    eager(true);
    header_limit(kReadBytes);
    body_limit(boost::none);
  }

  ReplySink& sink() const { return sink_; }
  unsigned status() const { return status_; }

 private:
  using Text = boost::beast::string_view;
  using Fault = boost::beast::error_code;

  void on_response_impl(int code, Text /*reason*/, int /*version*/, Fault& /*fault*/) override {
    status_ = static_cast<unsigned>(code);
  }
  std::size_t on_body_impl(Text body, Fault& /*fault*/) override {
    sink_.on_body(status_, {body.data(), body.size()});
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, Fault& fault) override {
    return on_body_impl(body, fault);
  }
  void on_request_impl(http::verb, Text, Text, int, Fault&) override {}
  void on_field_impl(http::field, Text, Text, Fault&) override {}
  void on_trailer_field_impl(http::field, Text, Text, Fault&) override {}
  void on_header_impl(Fault&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Fault&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Fault&) override {}
  void on_finish_impl(Fault&) override {}

  ReplySink& sink_;
  unsigned status_ = 0;
};

struct StreamClient::Connection {
  explicit Connection(const Peer& peer) : socket(std::in_place, peer) {}

  /// Absent once closed.
  std::optional<Socket> socket;
  /// Absent while idle.
  std::optional<ReplyParser> reply;
  /// Kept until the reply begins.
  std::string request;
  std::size_t written = 0;
  std::string unparsed;
  bool reused = false;
  bool urgent = false;
  std::list<Connection>::iterator place;
};

StreamClient::StreamClient(const Peer& peer, const std::optional<std::string>& key)
    : peer_(peer),
      head_(fmt::format("POST {} HTTP/1.1\r\nHost: {}\r\n{}Content-Type: application/json\r\n",
                        peer.path, peer.authority,
                        key ? "Authorization: Bearer " + *key + "\r\n" : "")),
      events_(::epoll_create1(EPOLL_CLOEXEC)),
      urgent_events_(::epoll_create1(EPOLL_CLOEXEC)),
      timer_(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)),
      buffer_(2 * kReadBytes) {
  allow_every_descriptor();
  // epoll's own timeout counts whole milliseconds.
  epoll_event event{.events = EPOLLIN};
  if (::epoll_ctl(events_.get(), EPOLL_CTL_ADD, timer_.get(), &event) != 0)
    throw measurement_failed(
        "cannot start the client: " + system_message(),
        "Close other programs, or raise the limit on open files (`ulimit -n`).");
}

StreamClient::~StreamClient() = default;

void StreamClient::post(std::string_view json, ReplySink& sink) {
  send(fmt::format("{}Content-Length: {}\r\n\r\n{}", head_, json.size(), json), sink, true);
}

void StreamClient::send(std::string request, ReplySink& sink, bool may_reuse) {
  Connection* connection = nullptr;
  if (may_reuse && !idle_.empty()) {
    connection = idle_.back();
    idle_.pop_back();
    connection->reused = true;
  } else {
    try {
      connection = &connections_.emplace_front(peer_);
    } catch (const SocketFault& fault) {
      sink.on_end(0, fault.what());
      return;
    }
    connection->place = connections_.begin();
    epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
                      .data = {.ptr = connection}};
    ::epoll_ctl(events_.get(), EPOLL_CTL_ADD, connection->socket->descriptor(), &event);
  }
  connection->request = std::move(request);
  connection->written = 0;
  connection->reply.emplace(sink);
  serve(*connection, false, false);
}

void StreamClient::poll(std::chrono::steady_clock::time_point deadline) {
  if (std::exchange(timer_set_, deadline) != deadline) {
    const auto ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
    const itimerspec when{.it_value = {ns / 1'000'000'000, ns % 1'000'000'000}};
    ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
  }
  const bool served = behind_ && serve_ready(urgent_events_, 0) > 0;
  behind_ = serve_ready(events_, served ? 0 : -1) == kEventsAtOnce;
  closed_.clear();
}

int StreamClient::serve_ready(const Descriptor& events, int timeout_ms) {
  std::array<epoll_event, kEventsAtOnce> ready{};
  const int count = ::epoll_wait(events.get(), ready.data(), kEventsAtOnce, timeout_ms);
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    auto* connection = static_cast<Connection*>(event.data.ptr);
    if (connection == nullptr || !connection->socket) continue;
    const bool hung_up = (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
    serve(*connection, hung_up || (event.events & EPOLLIN) != 0, hung_up);
  }
  return count;
}

void StreamClient::serve(Connection& connection, bool readable, bool hung_up) {
  try {
    const auto write_request = [&] {
      if (connection.written >= connection.request.size()) return;
      connection.written +=
          connection.socket->write(std::string_view(connection.request).substr(connection.written));
    };
    // Reading comes first, since a server may refuse a long request before it has it all.
    if (readable) read_reply(connection, hung_up);
    if (connection.socket) write_request();
  } catch (const SocketFault& fault) {
    close(connection, fault.what());
  }
  if (!connection.socket) return;
  const bool urgent = connection.reply && connection.reply->sink().is_urgent();
  if (std::exchange(connection.urgent, urgent) == urgent) return;
  epoll_event event{.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data = {.ptr = &connection}};
  if (connection.written < connection.request.size()) event.events |= EPOLLOUT;
  ::epoll_ctl(urgent_events_.get(), urgent ? EPOLL_CTL_ADD : EPOLL_CTL_DEL,
              connection.socket->descriptor(), &event);
}

void StreamClient::read_reply(Connection& connection, bool hung_up) {
  for (bool more = true; more;) {
    // What the parser left over is a few bytes, so those are copied and the new ones are not.
    const std::size_t held = connection.unparsed.copy(buffer_.data(), kReadBytes);
    if (held == kReadBytes) throw SocketFault("its answer is not HTTP");
    const auto count = connection.socket->read(std::span(buffer_).subspan(held, kReadBytes));
    if (count == 0U) return;
    if (!connection.reply) throw SocketFault("it was idle");
    ReplyParser& reply = *connection.reply;
    boost::beast::error_code fault;
    if (count) {
      const std::string_view bytes(buffer_.data(), held + *count);
      connection.unparsed = bytes.substr(reply.put(boost::asio::buffer(bytes), fault));
      if (fault && fault != http::error::need_more) throw SocketFault("its answer is not HTTP");
      if (connection.written >= connection.request.size()) std::string().swap(connection.request);
    } else {
      if (reply.got_some()) reply.put_eof(fault);
      if (!reply.is_done()) throw SocketFault("the server closed the connection");
    }
    if (reply.is_done()) {
      const bool reusable = count && !hung_up && reply.keep_alive() && connection.request.empty();
      reply.sink().on_end(reply.status(), "");
      connection.reply.reset();
      connection.unparsed.clear();
      reusable ? idle_.push_back(&connection) : close(connection, "");
      return;
    }
    // A short read has emptied the socket, which saves the call that would say so.
    more = hung_up || count == kReadBytes || connection.socket->reads_in_records();
  }
}

void StreamClient::close(Connection& connection, const std::string& fault) {
  connection.socket.reset();
  closed_.splice(closed_.end(), connections_, connection.place);
  if (!connection.reply) {
    std::erase(idle_, &connection);
  } else if (connection.reused && !connection.reply->got_some()) {
    // The server closed an idle connection just as we took it.
    send(std::move(connection.request), connection.reply->sink(), false);
  } else {
    connection.reply->sink().on_end(connection.reply->status(), fault);
  }
}

}  // namespace ecocompute
