// Counts each address's requests, and starts again every minute.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "io/clock.hpp"

namespace ecocompute {

/// Safe to share between threads.
class RateLimit {
 public:
  static constexpr int kWindowSeconds = 60;

  RateLimit(int most, const Clock& clock) : most_(most), window_(clock) {}

  int most() const { return most_; }

  bool admits(const std::string& address) {
    const std::scoped_lock lock(mutex_);
    if (window_.seconds() >= kWindowSeconds) {
      counts_.clear();
      window_.restart();
    }
    return ++counts_[address] <= most_;
  }

 private:
  int most_;
  std::mutex mutex_;
  Stopwatch window_;
  std::map<std::string, long> counts_;
};

}  // namespace ecocompute
