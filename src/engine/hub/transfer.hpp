// One HTTP request to the hub, through libcurl, with the user's proxies and certificates.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "io/env.hpp"

namespace ecocompute {

struct TransferRequest {
  std::string url;
  /// Never follows a redirect to another host.
  std::optional<std::string> token;
  std::int64_t from_byte = 0;
  /// Receives the body of a 200 or 206 answer, with that status. Absent: ask for the headers alone.
  std::function<void(long status, std::string_view bytes)> receive;
};

struct TransferResult {
  /// 0 if no answer came.
  long status = 0;
  /// Why the transfer broke off; empty if it did not.
  std::string network_error;
  /// By lower-case name, gathered over all redirects; the latest wins.
  std::map<std::string, std::string> headers;

  bool ok() const { return network_error.empty() && (status == 200 || status == 206); }
};

/// The certificates for any use of libcurl. Its own lack what an organization has added to the
/// machine's, and in the wheel it has none.
std::optional<std::string> certificate_bundle(const Env& env);

/// Throws only on Ctrl-C, and what `receive` throws.
TransferResult transfer(const TransferRequest& request, const Env& env);

/// The same, but waits out a rate limit as the answer says, a few times.
TransferResult transfer_patiently(const TransferRequest& request, const Env& env);

/// Percent-encodes all but letters, digits and `keep`.
std::string escape_url_part(std::string_view text, std::string_view keep = "-._~");

}  // namespace ecocompute
