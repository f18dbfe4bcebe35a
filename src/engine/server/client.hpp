// The client for one OpenAI-compatible server: its address, a notice for long waits, and requests.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "base/text.hpp"
#include "engine/http_client.hpp"
#include "engine/server/completion_stream.hpp"

namespace ecocompute {

struct ServerAddress {
  /// The URL without /v1 and without a final slash.
  std::string root;
  std::string host;

  /// Takes a URL with or without its scheme, /v1 or /v1/completions. Throws a usage error.
  static ServerAddress parse(const std::string& url);

  /// Whether it is this machine, judged by the name alone: nothing is looked up or contacted.
  bool is_local() const;
};

// Says what a wait is for, once it has lasted long enough that silence would look like a hang.

class WaitNotice {
 public:
  /// `awaited` follows "Waiting for".
  WaitNotice(const Env& env, std::string awaited, double limit_s, double quiet_s = 3)
      : env_(env), awaited_(std::move(awaited)), limit_s_(limit_s), next_s_(quiet_s) {}

  double seconds() const { return watch_.seconds(); }
  bool timed_out() const { return seconds() > limit_s_; }

  /// Call it while waiting, as often as is convenient.
  void remind() {
    constexpr double between_reminders_s = 30;
    if (seconds() < next_s_) return;
    next_s_ = seconds() + between_reminders_s;
    env_.note("Waiting for " + awaited_ + " (" + format_duration(seconds()) + " of at most " +
              format_duration(limit_s_) + ").");
  }

 private:
  Env env_;
  std::string awaited_;
  double limit_s_;
  double next_s_;
  Stopwatch watch_{env_.clock()};
};

// HTTP requests to one server, several at once, over connections that stay open between calls.

struct ServerReply {
  /// The HTTP status, or 0 if no whole answer came; `body` then says why.
  long status = 0;
  std::string body;
};

struct StreamedReply {
  /// The HTTP status, or 0 if no answer came.
  unsigned status = 0;
  /// Its times are in seconds since the requests were sent.
  CompletionStream stream;
};

class ServerClient {
 public:
  /// `while_waiting` is called many times a second during a request, and may throw to end it.
  /// The log is told of a server that keeps silent.
  ServerClient(ServerAddress address, std::optional<std::string> key,
               std::function<void()> while_waiting, const Env& env);

  ServerReply get(const std::string& path, double timeout_s);
  ServerReply post(const std::string& path, const std::string& json, double timeout_s);
  /// Sends all the JSON `bodies` at once, and returns their checked replies in the same order.
  std::vector<StreamedReply> complete(const std::string& path,
                                      const std::vector<std::string>& bodies,
                                      const ExpectedCompletion& expected, double timeout_s);

 private:
  /// Takes a part of the reply to the request at `index`.
  using Receiver = std::function<void(std::size_t index, long status, std::string_view bytes)>;

  ServerReply fetch(const std::string& path, const std::optional<std::string>& json,
                    double timeout_s);
  /// A request without a body is a GET. Only a reply that failed has a body, which says why.
  std::vector<ServerReply> exchange(const std::string& path,
                                    const std::vector<std::optional<std::string>>& bodies,
                                    double timeout_s, const Receiver& receive);

  ServerAddress address_;
  bool local_;
  std::optional<std::string> key_;
  std::function<void()> while_waiting_;
  Env env_;
  HttpClient http_;
};

}  // namespace ecocompute
