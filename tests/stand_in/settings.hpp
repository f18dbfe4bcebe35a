// The stand-in's script: settings that change over time, read from a file that tests append to.
// Each line is "TIME CARD KEY VALUE": seconds on CLOCK_MONOTONIC, an index or "*", and any text.
// A line cancels what earlier lines had set for the same card and key from its time onward.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in {

inline constexpr int kEveryCard = -1;

double monotonic_seconds();

class Settings {
 public:
  /// Reads the lines added since the last call. False if there is no script.
  bool catch_up();
  void apply(const std::string& line);

  /// A card's own setting wins over one for every card. What was never set is 0, or empty.
  double number(int card, std::string_view key, double time) const;
  std::string text(int card, std::string_view key, double time) const;
  /// The first time after `time` at which the setting may change; infinity if it never does.
  double next_change(int card, std::string_view key, double time) const;

 private:
  struct Change {
    double time;
    double number;
    std::string text;
  };
  using Timeline = std::vector<Change>;

  const Timeline* timeline(int card, std::string_view key) const;
  const Change* in_force(int card, std::string_view key, double time) const;

  int descriptor_ = -1;
  std::string unread_;
  std::map<int, std::map<std::string, Timeline, std::less<>>> timelines_;
};

}  // namespace stand_in
