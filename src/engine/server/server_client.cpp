#include "engine/server/server_client.hpp"

#include "engine/server/wait_notice.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestReply = std::size_t{256} << 20;
/// A long prompt may take a few seconds to read.
constexpr double kUsualSilenceS = 10;

}  // namespace

ServerClient::ServerClient(ServerAddress address, std::optional<std::string> key,
                           std::function<void()> while_waiting, const Env& env)
    : address_(std::move(address)),
      local_(address_.is_local()),
      key_(std::move(key)),
      while_waiting_(std::move(while_waiting)),
      env_(env),
      http_(env) {}

ServerReply ServerClient::get(const std::string& path, double timeout_s) {
  return fetch(path, std::nullopt, timeout_s);
}

ServerReply ServerClient::post(const std::string& path, const std::string& json, double timeout_s) {
  return fetch(path, json, timeout_s);
}

ServerReply ServerClient::fetch(const std::string& path, const std::optional<std::string>& json,
                                double timeout_s) {
  std::string body;
  const auto append = [&](std::size_t, long, std::string_view bytes) { body += bytes; };
  ServerReply reply = exchange(path, {json}, timeout_s, append).front();
  if (reply.status != 0) reply.body = std::move(body);
  return reply;
}

std::vector<StreamedReply> ServerClient::complete(const std::string& path,
                                                  const std::vector<std::string>& bodies,
                                                  const ExpectedCompletion& expected,
                                                  double timeout_s) {
  std::vector<StreamedReply> replies(bodies.size());
  std::vector<double> ended_s(bodies.size());
  const Stopwatch watch(env_.clock());
  const std::vector<ServerReply> ends =
      exchange(path, {bodies.begin(), bodies.end()}, timeout_s,
               [&](std::size_t index, long status, std::string_view bytes) {
                 StreamedReply& reply = replies[index];
                 reply.status = static_cast<unsigned>(status);
                 reply.stream.add(reply.status, bytes, ended_s[index] = watch.seconds());
               });
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (ends[i].status != 0) replies[i].status = static_cast<unsigned>(ends[i].status);
    replies[i].stream.finish(replies[i].status, ends[i].body, ended_s[i], expected);
  }
  return replies;
}

std::vector<ServerReply> ServerClient::exchange(
    const std::string& path, const std::vector<std::optional<std::string>>& bodies,
    double timeout_s, const Receiver& receive) {
  WaitNotice wait(env_, address_.root + path + " to answer", timeout_s, kUsualSilenceS);
  double heard_s = 0;
  std::vector<HttpCall> calls;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    HttpCall& call = calls.emplace_back(HttpCall{.url = address_.root + path,
                                                 .token = key_,
                                                 .most_bytes = kLargestReply,
                                                 .json = bodies[i],
                                                 .timeout_s = timeout_s});
    if (local_) call.proxy = "";
    call.receive = [&, i](long status, std::string_view bytes) {
      heard_s = wait.seconds();
      receive(i, status, bytes);
    };
  }
  const auto while_waiting = [&] {
    while_waiting_();
    if (wait.seconds() - heard_s >= kUsualSilenceS) wait.remind();
  };
  std::vector<ServerReply> replies;
  for (const HttpReply& reply : http_.send(calls, while_waiting)) {
    replies.push_back(
        {reply.network_error.empty() ? reply.status : 0,
         reply.timed_out ? "timed out (--timeout sets the limit)" : reply.network_error});
  }
  return replies;
}

}  // namespace ecocompute
