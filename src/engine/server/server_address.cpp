#include "engine/server/server_address.hpp"

#include <curl/curl.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <optional>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

std::optional<std::string> url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, 0) != CURLUE_OK) return std::nullopt;
  const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
  return text;
}

/// As URLs write them.
std::set<std::string> own_names_and_addresses() {
  std::set<std::string> names{"localhost", "0.0.0.0", "[::1]", "[::]"};
  std::array<char, NI_MAXHOST> text{};
  if (::gethostname(text.data(), text.size() - 1) == 0) names.insert(lower(text.data()));
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return names;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, ::freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    const bool six = entry->ifa_addr->sa_family == AF_INET6;
    if (::getnameinfo(entry->ifa_addr, six ? sizeof(sockaddr_in6) : sizeof(sockaddr_in),
                      text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      names.insert(six ? "[" + std::string(text.data()) + "]" : text.data());
    }
  }
  return names;
}

}  // namespace

ServerAddress ServerAddress::parse(const std::string& url) {
  const std::string typed(trim(url));
  const std::string whole = contains(typed, "://") ? typed : "http://" + typed;
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  const bool parsed = curl_url_set(parts.get(), CURLUPART_URL, whole.c_str(), 0) == CURLUE_OK;
  const auto scheme = url_part(parts.get(), CURLUPART_SCHEME);
  if (url_part(parts.get(), CURLUPART_USER) || url_part(parts.get(), CURLUPART_QUERY)) {
    throw usage_error("a server's URL is recorded, so it may hold no password and no query",
                      "Put the key in OPENAI_API_KEY.");
  }
  if (!parsed || (scheme != "http" && scheme != "https")) {
    throw usage_error("'" + url + "' is not a server's URL", "For example: http://127.0.0.1:8000");
  }
  const std::string normalized = url_part(parts.get(), CURLUPART_URL).value_or(whole);
  std::string_view root = normalized;
  for (const std::string_view ending : {"/", "/chat/completions", "/completions", "/v1"}) {
    while (root.ends_with(ending)) root.remove_suffix(ending.size());
  }
  return {std::string(root), lower(url_part(parts.get(), CURLUPART_HOST).value_or(""))};
}

bool ServerAddress::is_local() const {
  const bool loopback =
      host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos;
  return loopback || host.ends_with(".localhost") || own_names_and_addresses().contains(host);
}

}  // namespace ecocompute
