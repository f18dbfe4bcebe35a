// Tells whether a server fell behind for good, from the number of its requests in flight over one
// measurement window.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace ecocompute {

class Backlog {
 public:
  /// Times are in seconds from the window's start; what lies outside it is ignored.
  explicit Backlog(double window_s) : part_s_(window_s / 3) {}

  /// Records that `change` requests began, or ended if it is negative. `t_s` must never fall from
  /// one call to the next.
  void change(double t_s, int change);
  void add_tokens(double t_s, std::int64_t tokens);

  /// Whether the queue grew throughout. Ask once the window has passed.
  bool grew() const;
  /// The tokens a second while more requests than the mean were in flight, if each was then served
  /// more slowly. That is about all that the server can do. Ask once the window has passed.
  std::optional<double> crowded_tokens_per_s() const;

 private:
  /// A third of the window.
  struct Part {
    double request_seconds = 0;
    double tokens = 0;
  };

  /// All the time with one number of requests in flight.
  struct Occupancy {
    double seconds = 0;
    double tokens = 0;
  };

  double part_s_;
  /// The index is the number of requests in flight.
  std::vector<Occupancy> occupancies_{1};
  std::array<Part, 3> parts_{};
  double last_s_ = 0;
  int in_flight_ = 0;
  std::int64_t arrivals_ = 0;
  std::int64_t departures_ = 0;
  bool emptied_late_ = false;
};

}  // namespace ecocompute
