#include "engine/hub_repository.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file/file_lock.hpp"
#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/privacy/secrets.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/hub_download.hpp"
#include "engine/model_cache.hpp"

namespace ecocompute {
namespace {

std::optional<fs::path> hub_home(const Env& env) {
  if (auto home = env.path_variable("HF_HOME")) return home;
  if (const auto cache = env.path_variable("XDG_CACHE_HOME")) return *cache / "huggingface";
  if (const auto home = env.variable("HOME")) return fs::path(*home) / ".cache/huggingface";
  return std::nullopt;
}

fs::path hub_cache(const Env& env) {
  for (const char* name : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto cache = env.path_variable(name)) return fs::absolute(*cache);
  }
  const auto home = hub_home(env);
  const bool moved = env.variable("ECOCOMPUTE_HOME") && !env.variable("HF_HOME");
  return fs::absolute((home && !moved ? *home : env.cache_folder()) / "hub");
}

std::optional<std::string> hub_token(const Env& env) {
  auto token = env.variable("HF_TOKEN");
  std::optional<fs::path> saved = env.path_variable("HF_TOKEN_PATH");
  if (const auto home = hub_home(env); home && !saved) saved = *home / "token";
  std::error_code not_there;
  if (!token && saved && fs::is_regular_file(*saved, not_there)) token = read_text(*saved);
  std::string trimmed(trim(token.value_or("")));
  if (trimmed.empty()) return std::nullopt;
  if (std::ranges::any_of(trimmed, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    throw invalid_input("the hub token has spaces or control characters in it",
                        "Set HF_TOKEN to the token alone.");
  }
  return accept_secret(trimmed, "the hub token");
}

}  // namespace

HubSettings HubSettings::from(const Env& env) {
  std::string endpoint = env.variable("HF_ENDPOINT").value_or("https://huggingface.co");
  endpoint.erase(endpoint.find_last_not_of('/') + 1);
  const std::string offline = lower(env.variable("HF_HUB_OFFLINE").value_or(""));
  return {.endpoint = endpoint,
          .token = hub_token(env),
          .cache = hub_cache(env),
          .offline = offline == "1" || offline == "true" || offline == "yes" || offline == "on"};
}

namespace {

bool is_hub_name(std::string_view text) {
  return !text.empty() && text.size() <= 96 && text.front() != '.' &&
         percent_encoded(text, "-._") == text;
}

bool is_hex_digest(std::string_view text) {
  return !text.empty() && text.size() <= 64 &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// The hub's names become paths here, and must not lead out of the cache.
bool stays_inside(const fs::path& file) {
  return !file.empty() && file.is_relative() && printable(file.string()) == file.string() &&
         std::ranges::none_of(file, [](const fs::path& part) { return part == ".."; });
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

/// An address may hold a password, which is not for logs.
std::string without_credentials(std::string url) {
  const auto scheme = url.find("://");
  const auto start = scheme == std::string::npos ? 0 : scheme + 3;
  if (const auto at = url.rfind('@'); at != std::string::npos && at >= start) {
    url.erase(start, at + 1 - start);
  }
  return url;
}

void link_into_snapshot(const fs::path& blob, const fs::path& link) {
  fs::create_directories(link.parent_path());
  std::error_code failed;
  fs::remove(link, failed);
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, failed);
  if (failed) fs::rename(blob, link);  // some file systems have no links
}

}  // namespace

std::optional<HubModelId> HubModelId::parse(std::string_view text) {
  HubModelId id;
  std::string linked;
  for (const std::string_view start :
       {"https://hf.co/", "https://huggingface.co/", "hf.co/", "huggingface.co/", "hf://"}) {
    if (!text.starts_with(start)) continue;
    text.remove_prefix(start.size());
    // OWNER/NAME/resolve/REVISION/FILE, as a browser has it.
    const std::vector<std::string> parts = split(text.substr(0, text.find('?')), '/');
    if (parts.size() >= 4 && (parts[2] == "resolve" || parts[2] == "blob" || parts[2] == "tree")) {
      linked = parts[0] + "/" + parts[1];
      for (std::size_t i = 4; i < parts.size(); ++i) linked += "/" + parts[i];
      text = linked += "@" + parts[3];
    }
    if (text.ends_with('/')) text.remove_suffix(1);
  }
  if (const auto at = text.find('@'); at != std::string_view::npos) {
    id.revision = text.substr(at + 1);
    text = text.substr(0, at);
  }
  if (const auto colon = text.find(':'); colon != std::string_view::npos) {
    id.precision = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  const auto slash = text.find('/');
  if (const auto second = text.find('/', slash + 1); second != std::string_view::npos) {
    id.file = text.substr(second + 1);
    text = text.substr(0, second);
  }
  id.repository = text;
  const bool sound = is_hub_name(text.substr(0, slash)) && is_hub_name(text.substr(slash + 1)) &&
                     !text.ends_with(".gguf") && stays_inside(id.revision) &&
                     (!id.file || (id.file->ends_with(".gguf") && stays_inside(*id.file))) &&
                     (!id.precision || is_hub_name(*id.precision));
  return sound ? std::optional(id) : std::nullopt;
}

HubRepository::HubRepository(HubModelId id, const Env& env)
    : id_(std::move(id)),
      env_(env),
      settings_(HubSettings::from(env)),
      root_(settings_.cache / ("models--" + replace_all(id_.repository, "/", "--"))) {
  try {
    list_online();
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    outage_ = std::current_exception();
    list_from_cache();
  }
}

fs::path HubRepository::saved_listing() const {
  return root_ / ".ecocompute" / (percent_encoded(id_.revision) + ".json");
}

HttpReply HubRepository::ask(HttpCall request) {
  request.token = settings_.token;
  HttpReply result = ask_hub(request, env_);
  if (result.status != 401 || !request.token) return result;
  // The hub refuses a token that has expired even for a model that needs none.
  request.token.reset();
  HttpReply anonymous = ask_hub(request, env_);
  if (!anonymous.ok()) return result;
  settings_.token.reset();
  env_.note("The hub refused your token, which may have expired; going on without it.");
  return anonymous;
}

void HubRepository::list_online() {
  if (settings_.offline) {
    throw unreadable_input(id_.repository + " is not in the cache, and HF_HUB_OFFLINE is set",
                           "Unset it, or give --model a folder or a GGUF file.");
  }
  std::string url = fmt::format("{}/api/models/{}", settings_.endpoint, id_.repository);
  if (id_.revision != "main") url += "/revision/" + percent_encoded(id_.revision);
  std::string text;
  const auto receive = [&](long /*status*/, std::string_view bytes) {
    text += bytes;
    if (text.size() > kDefaultFileLimit)
      throw unreadable_input("the hub's list of files is too long");
  };
  const auto result = ask({.url = url, .receive = receive});
  if (!result.ok()) fail(result, id_.repository);
  adopt_listing(text);
  require_writable(root_, id_.repository, "HF_HOME");
  write_atomically(saved_listing(), text);
  write_atomically(root_ / "refs" / id_.revision, commit_);
}

void HubRepository::adopt_listing(std::string_view text) {
  const Json listing = Json::parse(text, nullptr, false);
  commit_ = string_or_empty(listing, "sha");
  if (!is_hex_digest(commit_)) {
    throw unreadable_input(
        without_credentials(settings_.endpoint) + " does not answer as a model hub does",
        "Check HF_ENDPOINT, and any proxy or sign-in page in between.");
  }
  files_.clear();
  for (const auto& sibling : find(listing, "siblings")) {
    const std::string name = string_or_empty(sibling, "rfilename");
    if (stays_inside(name)) files_.push_back(name);
  }
}

void HubRepository::list_from_cache() {
  std::error_code not_there;
  if (fs::exists(saved_listing(), not_there)) {
    adopt_listing(read_bytes(saved_listing()));
    return;
  }
  // Another client filled the cache, so the files that are there are all that we know of.
  const fs::path reference = root_ / "refs" / id_.revision;
  commit_ =
      fs::exists(reference, not_there) ? std::string(trim(read_bytes(reference))) : id_.revision;
  if (!is_hex_digest(commit_) || !fs::is_directory(folder(), not_there))
    std::rethrow_exception(outage_);
  for (const auto& entry : fs::recursive_directory_iterator(folder())) {
    if (entry.is_regular_file()) files_.push_back(entry.path().lexically_relative(folder()));
  }
}

fs::path HubRepository::fetch(const std::string& file) {
  fs::path path = folder() / file;
  if (fs::exists(path)) return path;
  if (outage_) std::rethrow_exception(outage_);
  const std::string name = id_.repository + "/" + file;
  const std::string url = fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, id_.repository,
                                      commit_, percent_encoded(file, "-._~/"));
  const auto head = ask({.url = url});
  if (!head.ok()) fail(head, name);

  const std::string tag = content_tag(head);
  const fs::path blob = root_ / "blobs" / (is_hex_digest(tag) ? tag : sha256(commit_ + file));
  // The lock that huggingface_hub takes for the same file.
  const auto lock = FileLock::acquire(
      settings_.cache / ".locks" / root_.filename() / (blob.filename().string() + ".lock"), env_,
      [&] { env_.note("Waiting for another download of " + name); });
  if (fs::exists(path)) return path;
  if (!fs::exists(blob)) {
    fs::create_directories(blob.parent_path());
    Download download{url, settings_.token, name, content_bytes(head)};
    if (is_hex_digest(tag) && tag.size() == 64) download.sha256 = tag;
    const auto result = download_file(download, blob, env_);
    if (!result.ok()) fail(result, name);
  }
  link_into_snapshot(blob, path);
  return path;
}

void HubRepository::fail(const HttpReply& result, const std::string& what) const {
  const std::string hub = without_credentials(settings_.endpoint);
  if (!result.network_error.empty()) {
    throw unreadable_input(
        fmt::format("cannot fetch {} from {}: {}", what, hub, printable(result.network_error)),
        "Check the network, HF_ENDPOINT and any proxy; a download resumes where it stopped. "
        "Offline, give --model a folder, a GGUF file or synthetic:SHAPE.");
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
    throw refusal("does not have", "Check the spelling; it is not a file or folder here either.");
  }
  throw refusal("failed to serve", "Try again later.");
}

}  // namespace ecocompute
