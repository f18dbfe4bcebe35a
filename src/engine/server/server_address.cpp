#include "engine/server/server_address.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <unistd.h>

#include <array>
#include <memory>
#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/http_client.hpp"

namespace ecocompute {
namespace {

/// This machine's host names and addresses, as a URL writes them.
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
  const auto parsed = Url::parse(whole);
  if (parsed && (parsed->has_user || parsed->has_query)) {
    throw usage_error("a server's URL is recorded, so it may hold no password and no query",
                      "Put the key in OPENAI_API_KEY.");
  }
  if (!parsed || (parsed->scheme != "http" && parsed->scheme != "https")) {
    throw usage_error("'" + url + "' is not a server's URL", "For example: http://127.0.0.1:8000");
  }
  std::string_view root = parsed->normalized;
  for (const std::string_view ending : {"/", "/chat/completions", "/completions", "/v1"}) {
    while (root.ends_with(ending)) root.remove_suffix(ending.size());
  }
  return {std::string(root), lower(parsed->host)};
}

bool ServerAddress::is_local() const {
  const bool loopback =
      host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos;
  return loopback || host.ends_with(".localhost") || own_names_and_addresses().contains(host);
}

}  // namespace ecocompute
