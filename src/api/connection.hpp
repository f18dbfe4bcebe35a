// One client's socket. Its deadlines cover a whole request or response, so a client gains no time
// by sending or taking one byte now and then.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <span>
#include <string_view>

#include "io/descriptor.hpp"

namespace ecocompute {

/// One thread reads and writes; any other may call the last three functions.
class Connection {
 public:
  using Clock = std::chrono::steady_clock;

  /// `socket` does not block. `patience` is the time allowed for each of: staying silent between
  /// requests, sending a request, and taking a response.
  Connection(Descriptor socket, Clock::duration patience, std::size_t most_request_bytes);

  int socket() const { return socket_.get(); }

  /// Waits for the first byte of the next request; false if none comes.
  bool begin_request();
  bool has_unread_bytes() const { return next_ < end_; }
  /// 0 at the end of the stream; -1 past the deadline or the request's size.
  ssize_t read(std::span<char> into);
  bool timed_out() const { return timed_out_; }

  void begin_response();
  /// Some of `bytes`; -1 past the deadline.
  ssize_t write(std::string_view bytes);

  /// Lets the client read our last response before the socket closes.
  void finish();

  /// When it opened, or began its latest response.
  Clock::time_point last_served() const { return last_served_.load(); }
  void end_if_idle();
  /// Makes every wait of the serving thread return at once.
  void cut();

 private:
  bool wait_for(short event);
  ssize_t fill();

  Descriptor socket_;
  Clock::duration patience_;
  std::size_t most_request_bytes_;

  Clock::time_point deadline_;
  std::size_t request_bytes_ = 0;
  bool timed_out_ = false;
  /// Outlives a request, as a client may send the next before it has our answer.
  std::array<char, 4096> buffer_{};
  std::size_t next_ = 0;
  std::size_t end_ = 0;

  std::atomic<Clock::time_point> last_served_{Clock::now()};
  std::atomic<bool> idle_{true};
};

}  // namespace ecocompute
