#include "engine/server/server_client.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <deque>

#include "engine/hub/transfer.hpp"
#include "io/clock.hpp"
#include "io/interrupt.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestReply = std::size_t{256} << 20;
constexpr int kPollMilliseconds = 20;

std::size_t append_to_reply(char* bytes, std::size_t /*one*/, std::size_t size, void* reply) {
  std::string& body = static_cast<ServerReply*>(reply)->body;
  if (body.size() + size > kLargestReply) return 0;
  body.append(bytes, size);
  return size;
}

/// One request, for as long as it is part of the multi handle.
class Request {
 public:
  Request(CURLM* multi, ServerReply& reply) : multi_(multi), easy_(curl_easy_init()) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_WRITEFUNCTION, append_to_reply);
    set(CURLOPT_WRITEDATA, &reply);
    set(CURLOPT_PRIVATE, &reply);
    static const auto certificates = certificate_bundle();
    if (certificates) set(CURLOPT_CAINFO, certificates->c_str());
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  ~Request() {
    curl_multi_remove_handle(multi_, easy_);
    curl_easy_cleanup(easy_);
    curl_slist_free_all(headers_);
  }

  void set(CURLoption option, auto value) { curl_easy_setopt(easy_, option, value); }
  void add_header(const std::string& line) { headers_ = curl_slist_append(headers_, line.c_str()); }
  void send() {
    set(CURLOPT_HTTPHEADER, headers_);
    curl_multi_add_handle(multi_, easy_);
  }

 private:
  CURLM* multi_;
  CURL* easy_;
  curl_slist* headers_ = nullptr;
};

void collect_finished(CURLM* multi) {
  int queued = 0;
  while (const CURLMsg* message = curl_multi_info_read(multi, &queued)) {
    ServerReply* reply = nullptr;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &reply);
    if (message->data.result == CURLE_OK) {
      curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &reply->status);
    } else {
      reply->body = message->data.result == CURLE_OPERATION_TIMEDOUT
                        ? "timed out (--timeout sets the limit)"
                        : curl_easy_strerror(message->data.result);
    }
  }
}

void note_arrivals(std::vector<ServerReply>& replies, double seconds) {
  for (ServerReply& reply : replies) {
    if (reply.body.size() > (reply.arrivals.empty() ? 0 : reply.arrivals.back().first)) {
      reply.arrivals.emplace_back(reply.body.size(), seconds);
    }
  }
}

}  // namespace

double ServerReply::arrival_s(std::size_t length) const {
  const auto arrival = std::ranges::lower_bound(arrivals, std::pair(length, 0.0));
  return arrival == arrivals.end() ? 0 : arrival->second;
}

ServerClient::ServerClient(ServerAddress address, std::optional<std::string> key,
                           std::function<void()> while_waiting)
    : address_(std::move(address)),
      local_(address_.is_local()),
      key_(std::move(key)),
      while_waiting_(std::move(while_waiting)),
      connections_(curl_multi_init(), curl_multi_cleanup) {}

ServerReply ServerClient::get(const std::string& path, double timeout_s) {
  return exchange(path, {nullptr}, timeout_s).front();
}

std::vector<ServerReply> ServerClient::post_all(const std::string& path,
                                                const std::vector<std::string>& bodies,
                                                double timeout_s) {
  std::vector<const std::string*> pointers;
  for (const std::string& body : bodies) pointers.push_back(&body);
  return exchange(path, pointers, timeout_s);
}

std::vector<ServerReply> ServerClient::exchange(const std::string& path,
                                                const std::vector<const std::string*>& bodies,
                                                double timeout_s) {
  CURLM* multi = connections_.get();
  std::vector<ServerReply> replies(bodies.size());
  std::deque<Request> requests;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    Request& request = requests.emplace_back(multi, replies[i]);
    request.set(CURLOPT_URL, (address_.root + path).c_str());
    request.set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout_s * 1e3));
    if (local_) request.set(CURLOPT_NOPROXY, "*");
    if (key_) request.add_header("Authorization: Bearer " + *key_);
    if (bodies[i] != nullptr) {
      request.add_header("Content-Type: application/json");
      request.set(CURLOPT_POSTFIELDS, bodies[i]->c_str());
    }
    request.send();
  }
  const Stopwatch watch;
  for (int running = 0; curl_multi_perform(multi, &running) == CURLM_OK;) {
    note_arrivals(replies, watch.seconds());
    if (running == 0) break;
    throw_if_interrupted();
    while_waiting_();
    curl_multi_poll(multi, nullptr, 0, kPollMilliseconds, nullptr);
  }
  collect_finished(multi);
  return replies;
}

}  // namespace ecocompute
