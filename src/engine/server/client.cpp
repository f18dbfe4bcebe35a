#include "engine/server/client.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/http_client.hpp"

namespace ecocompute {
namespace {

/// This machine's host names and addresses, as a URL writes them.
std::set<std::string> own_names_and_addresses() {
  std::set<std::string> names{"localhost", "0.0.0.0", "[::1]", "[::]"};
  std::array<char, NI_MAXHOST> text{};
  if (::gethostname(text.data(), text.size() - 1) == 0) names.insert(lower(text.data()));
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return names;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    const bool six = entry->ifa_addr->sa_family == AF_INET6;
    if (::getnameinfo(entry->ifa_addr, six ? sizeof(sockaddr_in6) : sizeof(sockaddr_in),
                      text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      names.insert(six ? "[" + std::string(text.data()) + "]" : text.data());
    }
  }
  return names;
}

}  // namespace

ServerAddress ServerAddress::parse(const std::string& url) {
  const std::string typed(trim(url));
  const std::string whole = contains(typed, "://") ? typed : "http://" + typed;
  const auto parsed = Url::parse(whole);
  if (parsed && (parsed->has_user || parsed->has_query)) {
    throw usage_error(
        "a server's URL is saved with the results, so it must not hold a password or a query",
        "Put the key in OPENAI_API_KEY.");
  }
  if (!parsed || (parsed->scheme != "http" && parsed->scheme != "https")) {
    throw usage_error("'" + url + "' is not a server's URL", "For example: http://127.0.0.1:8000");
  }
  std::string_view root = parsed->normalized;
  for (const std::string_view ending : {"/", "/chat/completions", "/completions", "/v1"}) {
    while (root.ends_with(ending)) root.remove_suffix(ending.size());
  }
  return {std::string(root), lower(parsed->host)};
}

bool ServerAddress::is_local() const {
  const bool loopback =
      host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos;
  return loopback || host.ends_with(".localhost") || own_names_and_addresses().contains(host);
}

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
