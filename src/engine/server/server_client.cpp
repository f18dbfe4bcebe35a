#include "engine/server/server_client.hpp"

#include <curl/curl.h>

#include <deque>

#include "engine/hub/transfer.hpp"
#include "engine/server/wait_notice.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestReply = std::size_t{256} << 20;
constexpr int kPollMilliseconds = 20;
/// A long prompt may take a few seconds to read.
constexpr double kUsualSilenceS = 10;

/// One request, for as long as it is part of the multi handle.
class Request {
 public:
  using OnBytes = std::function<void(long status, std::string_view bytes)>;

  Request(CURLM* multi, ServerReply& reply, OnBytes on_bytes)
      : multi_(multi), easy_(curl_easy_init()), on_bytes_(std::move(on_bytes)) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_WRITEFUNCTION, &Request::pass_on);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_PRIVATE, &reply);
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
  static std::size_t pass_on(char* bytes, std::size_t /*one*/, std::size_t size, void* self) {
    Request& request = *static_cast<Request*>(self);
    long status = 0;
    curl_easy_getinfo(request.easy_, CURLINFO_RESPONSE_CODE, &status);
    request.received_ += size;
    if (request.received_ > kLargestReply) return 0;
    request.on_bytes_(status, {bytes, size});
    return size;
  }

  CURLM* multi_;
  CURL* easy_;
  OnBytes on_bytes_;
  std::size_t received_ = 0;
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

}  // namespace

ServerClient::ServerClient(ServerAddress address, std::optional<std::string> key,
                           std::function<void()> while_waiting, const Env& env)
    : address_(std::move(address)),
      local_(address_.is_local()),
      key_(std::move(key)),
      while_waiting_(std::move(while_waiting)),
      env_(env),
      connections_(curl_multi_init(), curl_multi_cleanup) {}

ServerReply ServerClient::get(const std::string& path, double timeout_s) {
  return fetch(path, nullptr, timeout_s);
}

ServerReply ServerClient::post(const std::string& path, const std::string& json, double timeout_s) {
  return fetch(path, &json, timeout_s);
}

ServerReply ServerClient::fetch(const std::string& path, const std::string* json,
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
  std::vector<const std::string*> pointers;
  for (const std::string& body : bodies) pointers.push_back(&body);
  std::vector<StreamedReply> replies(bodies.size());
  std::vector<double> ended_s(bodies.size());
  const Stopwatch watch(env_.clock());
  const std::vector<ServerReply> ends = exchange(
      path, pointers, timeout_s, [&](std::size_t index, long status, std::string_view bytes) {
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

std::vector<ServerReply> ServerClient::exchange(const std::string& path,
                                                const std::vector<const std::string*>& bodies,
                                                double timeout_s, const Receiver& receive) {
  CURLM* multi = connections_.get();
  std::vector<ServerReply> replies(bodies.size());
  std::deque<Request> requests;
  WaitNotice wait(env_, address_.root + path + " to answer", timeout_s, kUsualSilenceS);
  double heard_s = 0;
  const auto certificates = certificate_bundle(env_);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    Request& request =
        requests.emplace_back(multi, replies[i], [&, i](long status, std::string_view bytes) {
          heard_s = wait.seconds();
          receive(i, status, bytes);
        });
    if (certificates) request.set(CURLOPT_CAINFO, certificates->c_str());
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
  for (int running = 0; curl_multi_perform(multi, &running) == CURLM_OK;) {
    if (running == 0) break;
    env_.throw_if_stopped();
    while_waiting_();
    if (wait.seconds() - heard_s >= kUsualSilenceS) wait.remind();
    curl_multi_poll(multi, nullptr, 0, kPollMilliseconds, nullptr);
  }
  collect_finished(multi);
  return replies;
}

}  // namespace ecocompute
