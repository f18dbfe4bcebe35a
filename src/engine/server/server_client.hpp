// HTTP requests to one server, several at once, over connections that stay open between calls.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/server/server_address.hpp"

namespace ecocompute {

struct ServerReply {
  /// 0 if no whole answer came; `body` then says why.
  long status = 0;
  std::string body;
  /// The body's length each time that it grew, and when: seconds since the requests were sent.
  std::vector<std::pair<std::size_t, double>> arrivals;

  /// When the first `length` bytes were there.
  double arrival_s(std::size_t length) const;
};

class ServerClient {
 public:
  /// `while_waiting` is called many times a second during a request, and may throw to end it.
  ServerClient(ServerAddress address, std::optional<std::string> key,
               std::function<void()> while_waiting);

  ServerReply get(const std::string& path, double timeout_s);
  /// Sends all the JSON `bodies` at once, and returns their replies in the same order.
  std::vector<ServerReply> post_all(const std::string& path, const std::vector<std::string>& bodies,
                                    double timeout_s);

 private:
  std::vector<ServerReply> exchange(const std::string& path,
                                    const std::vector<const std::string*>& bodies,
                                    double timeout_s);

  ServerAddress address_;
  bool local_;
  std::optional<std::string> key_;
  std::function<void()> while_waiting_;
  std::shared_ptr<void> connections_;
};

}  // namespace ecocompute
