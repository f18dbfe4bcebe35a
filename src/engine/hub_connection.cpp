#include "engine/hub_connection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "engine/hub_download.hpp"

namespace ecocompute {
namespace {

/// Under a limit, a request may take this long, and longer for each megabyte that it asks for.
constexpr double kBriefRequestS = 4;
constexpr double kSecondsPerMegabyte = 2;

/// Ends a transfer that has brought all that is wanted.
struct RangeIsWhole : std::exception {};

std::optional<std::string> hub_token(const Env& env) {
  auto token = env.variable("HF_TOKEN");
  std::optional<fs::path> saved = env.path_variable("HF_TOKEN_PATH");
  if (const auto home = hub_home(env); home && !saved) saved = *home / "token";
  std::error_code not_there;
  if (!token && saved && fs::is_regular_file(*saved, not_there)) token = read_text(*saved);
  std::string trimmed(trim(token.value_or("")));
  if (trimmed.empty()) return std::nullopt;
  if (std::ranges::any_of(trimmed, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw invalid_input("your Hugging Face token has spaces or control characters in it",
                        "Set HF_TOKEN to the token alone.");
  }
  return accept_secret(trimmed, "the hub token");
}

/// A large file's facts come with the redirect to its storage, under names of their own.
std::string linked_header(const HttpReply& result, const char* linked, const char* plain) {
  for (const char* name : {linked, plain}) {
    if (const auto found = result.headers.find(name); found != result.headers.end()) {
      return found->second;
    }
  }
  return {};
}

std::string content_tag(const HttpReply& head) {
  return replace_all(replace_all(linked_header(head, "x-linked-etag", "etag"), "W/", ""), "\"", "");
}

std::optional<std::int64_t> content_bytes(const HttpReply& head) {
  const auto bytes = parse_number(linked_header(head, "x-linked-size", "content-length"));
  if (!bytes || *bytes <= 0 || *bytes > 1e15) return std::nullopt;
  return static_cast<std::int64_t>(*bytes);
}

}  // namespace

HubSettings HubSettings::from(const Env& env) {
  std::string endpoint = env.variable("HF_ENDPOINT").value_or("https://huggingface.co");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  const std::string offline = lower(env.variable("HF_HUB_OFFLINE").value_or(""));
  return {.endpoint = endpoint,
          .token = hub_token(env),
          .offline = offline == "1" || offline == "true" || offline == "yes" || offline == "on"};
}

HubConnection::HubConnection(HubModelId id, const Env& env, std::optional<double> limit_s)
    : id_(std::move(id)),
      env_(env),
      settings_(HubSettings::from(env)),
      limit_s_(limit_s),
      watch_(env.clock()) {}

std::string HubConnection::address() const {
  std::string url = settings_.endpoint;
  const auto scheme = url.find("://");
  const auto start = scheme == std::string::npos ? 0 : scheme + 3;
  if (const auto at = url.rfind('@'); at != std::string::npos && at >= start) {
    url.erase(start, at + 1 - start);
  }
  return url;
}

HttpReply HubConnection::ask(HttpCall request) {
  if (limit_s_) {
    const double megabytes = static_cast<double>(request.byte_count.value_or(0)) / 1e6;
    request.timeout_s = std::clamp(*limit_s_ - watch_.seconds(), 0.001,
                                   kBriefRequestS + (kSecondsPerMegabyte * megabytes));
  }
  request.token = settings_.token;
  HttpReply result = ask_hub(request, env_);
  last_status_ = result.status;
  if (result.status != 401 || !request.token) return result;
  // The hub refuses a token that has expired even for a model that needs none.
  request.token.reset();
  HttpReply anonymous = ask_hub(request, env_);
  if (!anonymous.ok()) return result;
  settings_.token.reset();
  last_status_ = anonymous.status;
  env_.note("Hugging Face refused your token, which may have expired. Going on without it.");
  return anonymous;
}

std::string HubConnection::listing_text(bool with_sizes) {
  std::string url = fmt::format("{}/api/models/{}", settings_.endpoint, id_.repository);
  if (id_.revision != "main") url += "/revision/" + percent_encoded(id_.revision);
  if (with_sizes) url += "?blobs=true";
  std::string text;
  const auto receive = [&](long /*status*/, std::string_view bytes) {
    text += bytes;
    if (text.size() > kDefaultFileLimit)
      throw unreadable_input("the hub's list of files is too long",
                             "Download the model yourself, and give --model its folder.");
  };
  const auto result = ask({.url = url, .receive = receive});
  if (!result.ok()) fail(result, id_.repository);
  return text;
}

HubListing HubConnection::read_listing(std::string_view text) const {
  const Json json = Json::parse(text, nullptr, false);
  HubListing listing{.commit = string_or_empty(json, "sha")};
  if (!is_hex_digest(listing.commit)) {
    throw unreadable_input(address() + " does not answer as a model hub does",
                           "Check HF_ENDPOINT, and any proxy or sign-in page in between.");
  }
  for (const auto& sibling : find(json, "siblings")) {
    const std::string name = string_or_empty(sibling, "rfilename");
    const auto bytes = find_positive(sibling, "size");
    if (stays_inside(name)) listing.files.push_back({name, bytes < 1e15 ? bytes : std::nullopt});
  }
  return listing;
}

std::string HubConnection::file_url(const std::string& commit, const std::string& file) const {
  return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, id_.repository, commit,
                     percent_encoded(file, "-._~/"));
}

HubFileFacts HubConnection::file_facts(const std::string& commit, const std::string& file) {
  const auto head = ask({.url = file_url(commit, file)});
  if (!head.ok()) fail(head, id_.repository + "/" + file);
  return {content_tag(head), content_bytes(head)};
}

std::string HubConnection::read_range(const std::string& commit, const std::string& file,
                                      std::int64_t offset, std::int64_t count) {
  std::string range;
  std::int64_t passed = 0;
  const auto receive = [&](long status, std::string_view bytes) {
    // A mirror that knows no ranges sends the file from its start, and is cut off.
    const std::int64_t early = status == 200 ? std::min(offset - passed, std::ssize(bytes)) : 0;
    passed += early;
    range += bytes.substr(static_cast<std::size_t>(early));
    if (std::ssize(range) > count) throw RangeIsWhole();
  };
  constexpr long beyond_the_end = 416;
  try {
    const HttpReply result = ask({.url = file_url(commit, file),
                                  .from_byte = offset,
                                  .receive = receive,
                                  .byte_count = count});
    if (!result.ok() && result.status != beyond_the_end) fail(result, id_.repository + "/" + file);
  } catch (const RangeIsWhole&) {
    range.resize(static_cast<std::size_t>(count));
  }
  return range;
}

void HubConnection::fail(const HttpReply& result, const std::string& what) const {
  const std::string hub = address();
  if (!result.network_error.empty()) {
    throw unreadable_input(
        fmt::format("cannot fetch {} from {}: {}", what, hub, printable(result.network_error)),
        "Check the network, HF_ENDPOINT and any proxy; a download resumes where it stopped. To "
        "work offline, give --model a folder, a GGUF file or synthetic:SHAPE.");
  }
  const auto refusal = [&](const char* verb, std::string remedy) {
    return unreadable_input(fmt::format("{} {} {} (HTTP {})", hub, verb, what, result.status),
                            std::move(remedy));
  };
  if (result.status == 429) {
    throw HubIsBusy(ExitCode::unreadable_input, refusal("still limits requests for", "").what(),
                    settings_.token
                        ? "Try again in a few minutes."
                        : "Try again in a few minutes, or set HF_TOKEN for a higher limit.");
  }
  if (result.status == 401 && settings_.token) {
    throw refusal("refused",
                  "Your token may have expired: renew HF_TOKEN, or run `hf auth login`. "
                  "If it is valid, check the spelling and that its account has access.");
  }
  if (result.status == 401 || result.status == 403) {
    throw refusal("refused", fmt::format("Check the spelling. If the model is private or gated, "
                                         "ask for access on its page and {}.",
                                         settings_.token ? "check that HF_TOKEN is that account's"
                                                         : "set HF_TOKEN"));
  }
  if (result.status == 404) {
    throw refusal(
        "does not have",
        "Check the spelling. There is no file or folder of that name on this machine either.");
  }
  throw refusal("failed to serve", "Try again later.");
}

}  // namespace ecocompute
