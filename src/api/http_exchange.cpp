#include "api/http_exchange.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <iterator>
#include <memory>
#include <set>

#include "base/text.hpp"

namespace ecocompute {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t kMostTargetBytes = 8192;
constexpr std::uint32_t kMostHeaderBytes = 65536;
constexpr int kMostHeaderFields = 100;

std::string percent_decoded(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, void (*)(void*)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
  return {decoded.get(), static_cast<std::size_t>(size)};
}

/// A name that is repeated with the same value counts once.
std::multimap<std::string, std::string> parse_query(std::string_view query) {
  std::multimap<std::string, std::string> values;
  std::set<std::string> seen;
  for (const std::string& pair : split(replace_all(std::string(query), "+", " "), '&')) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || !seen.insert(pair).second) continue;
    values.emplace(percent_decoded(pair.substr(0, equals)),
                   equals == std::string::npos ? "" : percent_decoded(pair.substr(equals + 1)));
  }
  return values;
}

/// Fills an HttpRequest from the bytes that it is given, and keeps them within the limits.
class RequestParser : public http::basic_parser<true> {
 public:
  explicit RequestParser(std::size_t most_body_bytes) {
    eager(true);
    header_limit(kMostHeaderBytes);
    body_limit(most_body_bytes);
  }

  HttpRequest request;
  /// The client holds its body back until it is told to go on.
  bool expects_continue = false;

 private:
  using Text = boost::beast::string_view;
  using Fault = boost::beast::error_code;

  void on_request_impl(http::verb, Text method, Text target, int, Fault& fault) override {
    if (target.size() > kMostTargetBytes) {
      fault = http::error::header_limit;
      return;
    }
    target = target.substr(0, target.find('#'));
    const std::size_t mark = target.find('?');
    request.method = method;
    request.path = percent_decoded(target.substr(0, mark));
    if (mark != Text::npos) request.query = parse_query(target.substr(mark + 1));
  }

  void on_field_impl(http::field field, Text, Text value, Fault& fault) override {
    if (++fields_ > kMostHeaderFields) fault = http::error::header_limit;
    if (field == http::field::host && request.host.empty()) request.host = value;
    if (field == http::field::origin && !request.origin) request.origin = value;
    if (field == http::field::accept) request.accept += value;
    if (field == http::field::expect)
      expects_continue = equals_ignoring_case(value, "100-continue");
    // With any other coding, nothing says where the body ends and the next request begins.
    if (field == http::field::transfer_encoding && !equals_ignoring_case(value, "chunked"))
      fault = http::error::bad_transfer_encoding;
  }

  std::size_t on_body_impl(Text body, Fault&) override {
    if (request.method == "POST") request.body += body;
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text body, Fault& fault) override {
    return on_body_impl(body, fault);
  }

  void on_response_impl(int, Text, int, Fault&) override {}
  void on_trailer_field_impl(http::field, Text, Text, Fault&) override {}
  void on_header_impl(Fault&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Fault&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Fault&) override {}
  void on_finish_impl(Fault&) override {}

  int fields_ = 0;
};

/// Feeds `parser` until it has a whole request. If it cannot, returns the response that says why.
std::optional<HttpResponse> receive_request(Connection& connection, RequestParser& parser,
                                            const HttpOptions& options) {
  while (true) {
    boost::beast::error_code fault;
    const std::string_view bytes = connection.unread();
    connection.consume(parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), fault));
    if (fault == http::error::body_limit)
      return error_response(413, fmt::format("the body is over {} bytes", options.most_body_bytes));
    if (fault == http::error::header_limit && parser.request.method.empty())
      return error_response(414, fmt::format("the address is over {} bytes", kMostTargetBytes));
    if (fault && fault != http::error::need_more)
      return error_response(400, "the request cannot be read as HTTP/1.1: " + fault.message());
    if (parser.is_done()) return std::nullopt;

    if (parser.is_header_done() && std::exchange(parser.expects_continue, false))
      connection.send("HTTP/1.1 100 Continue\r\n\r\n");
    if (connection.receive()) continue;
    if (!connection.timed_out()) return error_response(400, "the request ends too early");
    return error_response(408,
                          fmt::format("the request took over {:g} s to arrive", options.timeout_s));
  }
}

HttpResponse call_handler(const HttpHandler& handler, const HttpRequest& request) {
  try {
    return handler(request);
  } catch (const std::exception& fault) {
    return error_response(
        500,
        fmt::format("internal fault: {}. Please report this, with the request.", fault.what()));
  }
}

/// The status line and the header fields, with the blank line that ends them.
std::string response_head(const HttpResponse& response, const HttpOptions& options,
                          bool keep_alive) {
  const std::string_view reason = http::obsolete_reason(static_cast<http::status>(response.status));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status, reason);
  const auto add = [&](std::string_view name, std::string_view value) {
    fmt::format_to(std::back_inserter(head), "{}: {}\r\n", name, value);
  };
  bool may_be_cached = false;
  for (const auto& [name, value] : options.headers) add(name, value);
  for (const auto& [name, value] : response.headers) {
    add(name, value);
    may_be_cached |= name == "cache-control";
  }
  if (!may_be_cached) add("cache-control", "no-store");
  if (!response.body.empty()) add("content-type", response.content_type);
  add("content-length", std::to_string(response.body.size()));
  add("connection", keep_alive ? "keep-alive" : "close");
  if (keep_alive) add("keep-alive", fmt::format("timeout={}", static_cast<int>(options.timeout_s)));
  return head + "\r\n";
}

}  // namespace

bool serve_request(Connection& connection, const HttpOptions& options, const HttpHandler& handler) {
  RequestParser parser(options.most_body_bytes);
  parser.request.peer = connection.peer();
  std::optional<HttpResponse> response = receive_request(connection, parser, options);
  if (response) {
    // A refusal holds nothing private, so any page may read it.
    response->headers.emplace_back("access-control-allow-origin", "*");
  } else {
    response = call_handler(handler, parser.request);
  }
  // An error ends the connection, since what follows a refused request may be the rest of it.
  const bool keep_alive = response->status < 400 && parser.keep_alive();
  std::string text = response_head(*response, options, keep_alive);
  if (parser.request.method != "HEAD") text += response->body;
  connection.begin_response();
  return connection.send(text) && keep_alive;
}

}  // namespace ecocompute
