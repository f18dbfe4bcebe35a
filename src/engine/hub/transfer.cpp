#include "engine/hub/transfer.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/text.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

struct TransferState {
  const TransferRequest& request;
  CURL* curl;
  TransferResult result;
  /// Exceptions cannot pass through libcurl.
  std::exception_ptr thrown;
  bool has_all_facts = false;
};

/// The hub's redirect tells of a large file, and its storage may refuse a HEAD.
bool tells_of_stored_file(const TransferResult& result) {
  const auto location = result.headers.find("location");
  return result.headers.contains("x-linked-etag") && location != result.headers.end() &&
         (result.headers.contains("x-linked-size") || !location->second.starts_with('/'));
}

/// From `RateLimit: "api";r=0;t=55`, or from Retry-After.
std::optional<double> seconds_to_wait(const TransferResult& result) {
  if (const auto limit = result.headers.find("ratelimit"); limit != result.headers.end()) {
    for (const std::string& item : split(replace_all(limit->second, ",", ";"), ';')) {
      if (item.starts_with("t=")) return parse_number(item.substr(2));
    }
  }
  const auto after = result.headers.find("retry-after");
  return after == result.headers.end() ? std::nullopt : parse_number(after->second);
}

std::size_t on_transfer_header(char* data, std::size_t /*one*/, std::size_t size, void* untyped) {
  auto& state = *static_cast<TransferState*>(untyped);
  const std::string_view line(data, size);
  if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    state.result.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  state.has_all_facts =
      trim(line).empty() && !state.request.receive && tells_of_stored_file(state.result);
  return state.has_all_facts ? 0 : size;
}

std::size_t on_transfer_body(char* data, std::size_t /*one*/, std::size_t size, void* untyped) {
  auto& state = *static_cast<TransferState*>(untyped);
  long status = 0;
  curl_easy_getinfo(state.curl, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (status == 200 || status == 206) state.request.receive(status, {data, size});
    return size;
  } catch (...) {
    state.thrown = std::current_exception();
    return 0;
  }
}

int on_transfer_tick(void* stop, curl_off_t /*expected*/, curl_off_t /*received*/,
                     curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return static_cast<const StopToken*>(stop)->stop_requested() ? 1 : 0;
}

void use_network_settings(CURL* curl, const std::string& url, const Env& env) {
  if (const auto bundle = certificate_bundle(env))
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle->c_str());
  // libcurl reads every proxy variable but this one in capitals; Python's clients read it too.
  const auto proxy = env.variable("HTTP_PROXY");
  if (proxy && url.starts_with("http:") && !env.variable("http_proxy")) {
    curl_easy_setopt(curl, CURLOPT_PROXY, proxy->c_str());
  }
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 15L);
  // A stalled transfer ends after a minute; a slow one may take as long as it needs.
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 60L);
}

void describe_transfer(CURL* curl, const TransferRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "ecocompute");
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.receive ? 0L : 1L);
  if (request.token) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request.token->c_str());
  }
  if (request.from_byte > 0) {
    curl_easy_setopt(curl, CURLOPT_RANGE, fmt::format("{}-", request.from_byte).c_str());
  }
}

}  // namespace

std::optional<std::string> certificate_bundle(const Env& env) {
  for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (auto bundle = env.variable(name)) return bundle;
  }
  // Debian's, Red Hat's, SUSE's, and the wheel's for a machine with none.
  const std::array<fs::path, 4> bundles{"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt",
                                        "/etc/ssl/ca-bundle.pem", libexec_folder() / "cacert.pem"};
  for (const fs::path& path : bundles) {
    if (std::error_code not_there; fs::exists(path, not_there)) return path;
  }
  return std::nullopt;
}

TransferResult transfer(const TransferRequest& request, const Env& env) {
  std::array<char, CURL_ERROR_SIZE> message{};
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  TransferState state{.request = request, .curl = curl};
  use_network_settings(curl, request.url, env);
  describe_transfer(curl, request);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_transfer_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &state);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_transfer_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &state);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_transfer_tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &env.stop_token());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(curl);
  if (state.thrown) std::rethrow_exception(state.thrown);
  env.throw_if_stopped();
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &state.result.status);
  if (state.has_all_facts) {
    state.result.status = 200;
    state.result.headers.erase("content-length");  // that of the redirect's own body
  } else if (code != CURLE_OK) {
    state.result.network_error = message[0] != '\0' ? message.data() : curl_easy_strerror(code);
  }
  return state.result;
}

TransferResult transfer_patiently(const TransferRequest& request, const Env& env) {
  // The hub counts requests in windows of five minutes.
  constexpr double longest_wait_s = 330;
  constexpr int most_waits = 3;
  for (int waits = 0;; ++waits) {
    TransferResult result = transfer(request, env);
    const auto told_s = seconds_to_wait(result);
    const bool limited = result.status == 429 || (result.status == 503 && told_s);
    const double wait_s = std::max(1.0, told_s.value_or(1 << waits));
    if (!limited || waits == most_waits || wait_s > longest_wait_s) return result;
    env.note(fmt::format("The hub limits requests (HTTP {}); waiting {}.", result.status,
                         format_duration(wait_s)));
    env.pause(wait_s + 0.2);
  }
}

std::string escape_url_part(std::string_view text, std::string_view keep) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || keep.find(c) != std::string_view::npos;
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

}  // namespace ecocompute
