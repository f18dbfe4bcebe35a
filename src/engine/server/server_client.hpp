// HTTP requests to one server, several at once, over connections that stay open between calls.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/http_client.hpp"
#include "engine/server/completion_stream.hpp"
#include "engine/server/server_address.hpp"
#include "io/env.hpp"

namespace ecocompute {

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
