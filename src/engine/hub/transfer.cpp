#include "engine/hub/transfer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace ecocompute {
namespace {

/// The hub's redirect tells of a large file, and its storage may refuse a HEAD.
bool tells_of_stored_file(const HttpReply& reply) {
  const auto location = reply.headers.find("location");
  return reply.headers.contains("x-linked-etag") && location != reply.headers.end() &&
         (reply.headers.contains("x-linked-size") || !location->second.starts_with('/'));
}

/// From `RateLimit: "api";r=0;t=55`, or from Retry-After.
std::optional<double> seconds_to_wait(const HttpReply& reply) {
  if (const auto limit = reply.headers.find("ratelimit"); limit != reply.headers.end()) {
    for (const std::string& item : split(replace_all(limit->second, ",", ";"), ';')) {
      if (item.starts_with("t=")) return parse_number(item.substr(2));
    }
  }
  const auto after = reply.headers.find("retry-after");
  return after == reply.headers.end() ? std::nullopt : parse_number(after->second);
}

HttpReply ask_hub_once(HttpCall call, const Env& env) {
  // libcurl reads every proxy variable but this one in capitals; Python's clients read it too.
  if (call.url.starts_with("http:") && !env.variable("http_proxy"))
    call.proxy = env.variable("HTTP_PROXY");
  const auto receive = call.receive;
  if (receive) {
    call.receive = [&](long status, std::string_view bytes) {
      if (status == 200 || status == 206) receive(status, bytes);
    };
  }
  bool has_all_facts = false;
  call.follow_redirect = [&](const HttpReply& redirect) {
    has_all_facts = !receive && tells_of_stored_file(redirect);
    return !has_all_facts;
  };
  HttpReply reply = HttpClient(env).send({call}).front();
  env.throw_if_stopped();
  if (has_all_facts) {
    reply.status = 200;
    reply.headers.erase("content-length");  // It is that of the redirect's own body.
  }
  return reply;
}

}  // namespace

HttpReply ask_hub(const HttpCall& call, const Env& env) {
  // The hub counts requests in windows of five minutes.
  constexpr double longest_wait_s = 330;
  constexpr int most_waits = 3;
  for (int waits = 0;; ++waits) {
    HttpReply reply = ask_hub_once(call, env);
    const auto told_s = seconds_to_wait(reply);
    const bool limited = reply.status == 429 || (reply.status == 503 && told_s);
    const double wait_s = std::max(1.0, told_s.value_or(1 << waits));
    if (!limited || waits == most_waits || wait_s > longest_wait_s) return reply;
    env.note(fmt::format("The hub limits requests (HTTP {}); waiting {}.", reply.status,
                         format_duration(wait_s)));
    env.pause(wait_s + 0.2);
  }
}

}  // namespace ecocompute
