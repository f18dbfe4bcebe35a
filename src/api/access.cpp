#include "api/access.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// NAME or NAME:PORT, as in a Host header.
struct Authority {
  std::string name;
  std::string port;

  static std::optional<Authority> parse(std::string_view typed) {
    const std::string text = lower(typed);
    const std::size_t colon =
        std::min(text.find(':', text.starts_with('[') ? text.find(']') : 0), text.size());
    Authority authority{text.substr(0, colon), text.substr(std::min(colon + 1, text.size()))};
    if (authority.name.ends_with('.')) authority.name.pop_back();
    const bool is_plain = !authority.name.empty() &&
                          authority.name.find_first_not_of(
                              "abcdefghijklmnopqrstuvwxyz0123456789.-_") == std::string::npos;
    if (authority.port.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
    return is_plain || authority.is_numeric() ? std::optional(authority) : std::nullopt;
  }

  bool is_numeric() const {
    in6_addr address{};
    if (name.starts_with('[') && name.ends_with(']'))
      return ::inet_pton(AF_INET6, name.substr(1, name.size() - 2).c_str(), &address) == 1;
    return ::inet_pton(AF_INET, name.c_str(), &address) == 1;
  }

  bool is_loopback() const { return name == "localhost" || name == "127.0.0.1" || name == "[::1]"; }
};

struct WebOrigin {
  std::string scheme;
  Authority authority;

  static std::optional<WebOrigin> parse(std::string_view text) {
    const std::size_t mark = text.find("://");
    if (mark == 0 || mark == std::string_view::npos) return std::nullopt;
    auto authority = Authority::parse(text.substr(mark + 3));
    if (!authority) return std::nullopt;
    const std::string scheme = lower(text.substr(0, mark));
    // A browser leaves out the usual port.
    if (authority->port == (scheme == "https" ? "443" : "80")) authority->port.clear();
    return WebOrigin{scheme, *authority};
  }

  std::string text() const {
    return fmt::format("{}://{}:{}", scheme, authority.name, authority.port);
  }
};

/// Whether the page was served by the server that it now asks.
bool is_own_page(const WebOrigin& page, const std::string& host) {
  const auto server = WebOrigin::parse(page.scheme + "://" + host);
  return server && (page.scheme == "http" || page.scheme == "https") &&
         page.authority.port == server->authority.port &&
         (page.authority.name == server->authority.name ||
          (page.authority.is_loopback() && server->authority.is_loopback()));
}

}  // namespace

void AccessRules::allow_origin(const std::string& origin) {
  const auto parsed = WebOrigin::parse(origin.substr(0, origin.find_last_not_of('/') + 1));
  if (!parsed && origin != "*") {
    throw usage_error(fmt::format("--allow-origin takes an origin, not '{}'", origin),
                      "Give the scheme, the host and any port, with no path: "
                      "http://localhost:3000. '*' allows every page.");
  }
  if (parsed) origins_.push_back(parsed->text());
  allows_all_ |= !parsed;
}

void AccessRules::allow_host(const std::string& name) {
  const auto parsed = Authority::parse(name);
  if (!parsed) {
    throw usage_error(fmt::format("--allow-host takes a host's name, not '{}'", name),
                      "Give the name alone, such as gpu-box.example.org.");
  }
  hosts_.push_back(parsed->name);
}

bool AccessRules::answers_to(const std::string& host) const {
  // A browser always sends a Host header, so this request is not from a web page.
  if (host.empty()) return true;
  const auto asked = Authority::parse(host);
  return asked && (asked->name == "localhost" || asked->is_numeric() ||
                   std::ranges::count(hosts_, asked->name) > 0);
}

bool AccessRules::may_read_stored_rows(const HttpRequest& request) const {
  if (!request.origin || allows_all_) return true;
  const auto page = WebOrigin::parse(*request.origin);
  return page &&
         (is_own_page(*page, request.host) || std::ranges::count(origins_, page->text()) > 0);
}

}  // namespace ecocompute
