#include "settings.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <sstream>

namespace stand_in {
namespace {

template <typename Timeline>
auto first_after(const Timeline& timeline, double time) {
  return std::partition_point(timeline.begin(), timeline.end(),
                              [time](const auto& change) { return change.time <= time; });
}

}  // namespace

double monotonic_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

bool Settings::catch_up() {
  if (descriptor_ < 0) {
    const char* script = std::getenv("NVML_STAND_IN");
    if (script != nullptr) descriptor_ = open(script, O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) return false;
  }
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(descriptor_, buffer.data(), buffer.size())) > 0;) {
    unread_.append(buffer.data(), static_cast<std::size_t>(size));
  }
  for (std::size_t end = 0; (end = unread_.find('\n')) != std::string::npos;) {
    apply(unread_.substr(0, end));
    unread_.erase(0, end + 1);
  }
  return true;
}

void Settings::apply(const std::string& line) {
  std::istringstream words(line);
  Change change{};
  std::string card;
  std::string key;
  if (!(words >> change.time >> card >> key)) return;
  std::getline(words >> std::ws, change.text);
  change.number = std::strtod(change.text.c_str(), nullptr);
  Timeline& changes = timelines_[card == "*" ? kEveryCard : std::stoi(card)][key];
  while (!changes.empty() && changes.back().time >= change.time) changes.pop_back();
  changes.push_back(std::move(change));
}

const Settings::Timeline* Settings::timeline(int card, std::string_view key) const {
  const auto keys = timelines_.find(card);
  if (keys == timelines_.end()) return nullptr;
  const auto changes = keys->second.find(key);
  return changes == keys->second.end() ? nullptr : &changes->second;
}

const Settings::Change* Settings::in_force(int card, std::string_view key, double time) const {
  for (const int owner : {card, kEveryCard}) {
    const Timeline* changes = timeline(owner, key);
    if (changes == nullptr) continue;
    const auto next = first_after(*changes, time);
    if (next != changes->begin()) return &*(next - 1);
  }
  return nullptr;
}

double Settings::number(int card, std::string_view key, double time) const {
  const Change* change = in_force(card, key, time);
  return change != nullptr ? change->number : 0;
}

std::string Settings::text(int card, std::string_view key, double time) const {
  const Change* change = in_force(card, key, time);
  return change != nullptr ? change->text : "";
}

double Settings::next_change(int card, std::string_view key, double time) const {
  double earliest = std::numeric_limits<double>::infinity();
  for (const int owner : {card, kEveryCard}) {
    const Timeline* changes = timeline(owner, key);
    if (changes == nullptr) continue;
    const auto next = first_after(*changes, time);
    if (next != changes->end()) earliest = std::min(earliest, next->time);
  }
  return earliest;
}

}  // namespace stand_in
