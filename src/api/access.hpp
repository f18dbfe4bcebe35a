// Who may ask `serve` and how often, and who may see the user's stored rows. Any web page can make
// a browser send a request to this machine, so the request's Host and Origin decide.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "api/http.hpp"
#include "base/clock.hpp"

namespace ecocompute {

class AccessRules {
 public:
  /// Lets the pages of one origin, such as "https://example.org", read stored rows; "*" lets all.
  /// This and allow_host throw a usage error for text of another form.
  void allow_origin(const std::string& origin);
  void allow_host(const std::string& name);

  /// Whether to answer a request with this Host header. A stranger can point a name of theirs at
  /// this machine (DNS rebinding), and their page then has the same origin as ours. They cannot do
  /// so with `localhost` or a numeric address.
  bool answers_to(const std::string& host) const;

  /// True for our own page, an allowed origin, and a program that is no browser.
  bool may_read_stored_rows(const HttpRequest& request) const;

  /// The value of access-control-allow-origin for an origin that may read stored rows.
  std::string origin_to_echo(const std::string& origin) const { return allows_all_ ? "*" : origin; }

 private:
  bool allows_all_ = false;
  std::vector<std::string> origins_;
  std::vector<std::string> hosts_;
};

// Counts each address's requests, and starts again every minute.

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
