#include "engine/hub/transfer.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <memory>

#include "core/text.hpp"
#include "io/interrupt.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

struct TransferState {
  const TransferRequest& request;
  CURL* curl;
  TransferResult result;
  /// Exceptions cannot pass through libcurl.
  std::exception_ptr thrown;
};

std::size_t on_transfer_header(char* data, std::size_t /*one*/, std::size_t size, void* state) {
  const std::string_view line(data, size);
  if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    static_cast<TransferState*>(state)->result.headers[lower(line.substr(0, colon))] =
        trim(line.substr(colon + 1));
  }
  return size;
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

int on_transfer_tick(void* /*state*/, curl_off_t /*expected*/, curl_off_t /*received*/,
                     curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return interrupted() ? 1 : 0;
}

void use_network_settings(CURL* curl, const std::string& url) {
  if (const auto bundle = certificate_bundle())
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle->c_str());
  // libcurl reads every proxy variable but this one in capitals; Python's clients read it too.
  const auto proxy = environment_variable("HTTP_PROXY");
  if (proxy && url.starts_with("http:") && !environment_variable("http_proxy")) {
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

std::optional<std::string> certificate_bundle() {
  for (const char* name : {"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (auto bundle = environment_variable(name)) return bundle;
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

TransferResult transfer(const TransferRequest& request) {
  std::array<char, CURL_ERROR_SIZE> message{};
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  TransferState state{.request = request, .curl = curl};
  use_network_settings(curl, request.url);
  describe_transfer(curl, request);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_transfer_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &state);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_transfer_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &state);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_transfer_tick);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(curl);
  if (state.thrown) std::rethrow_exception(state.thrown);
  throw_if_interrupted();
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &state.result.status);
  if (code != CURLE_OK) {
    state.result.network_error = message[0] != '\0' ? message.data() : curl_easy_strerror(code);
  }
  return state.result;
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
