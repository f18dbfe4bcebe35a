#include "engine/hub_download.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/error.hpp"
#include "base/file/descriptor.hpp"
#include "base/text.hpp"
#include "engine/byte_progress.hpp"
#include "engine/model_cache.hpp"

namespace ecocompute {
namespace {

/// The hub's redirect tells of a large file, and its storage may refuse a HEAD.
bool tells_of_stored_file(const HttpReply& reply) {
  const auto location = reply.headers.find("location");
  return reply.headers.contains("x-linked-etag") && location != reply.headers.end() &&
         (reply.headers.contains("x-linked-size") || !location->second.starts_with('/'));
}

/// From `RateLimit: "api";r=0;t=55`, or from Retry-After.
std::optional<double> seconds_to_wait(const HttpReply& reply) {
  if (const auto limit = reply.headers.find("ratelimit"); limit != reply.headers.end()) {
    for (const std::string& item : split(replace_all(limit->second, ",", ";"), ';')) {
      if (item.starts_with("t=")) return parse_number(item.substr(2));
    }
  }
  const auto after = reply.headers.find("retry-after");
  return after == reply.headers.end() ? std::nullopt : parse_number(after->second);
}

HttpReply ask_hub_once(HttpCall call, const Env& env) {
  // libcurl reads every proxy variable but this one in capitals; Python's clients read it too.
  if (call.url.starts_with("http:") && !env.variable("http_proxy"))
    call.proxy = env.variable("HTTP_PROXY");
  const auto receive = call.receive;
  if (receive) {
    call.receive = [&](long status, std::string_view bytes) {
      if (status == 200 || status == 206) receive(status, bytes);
    };
  }
  bool has_all_facts = false;
  call.follow_redirect = [&](const HttpReply& redirect) {
    has_all_facts = !receive && tells_of_stored_file(redirect);
    return !has_all_facts;
  };
  HttpReply reply = HttpClient(env).send({call}).front();
  env.throw_if_stopped();
  if (has_all_facts) {
    reply.status = 200;
    reply.headers.erase("content-length");  // It is that of the redirect's own body.
  }
  return reply;
}

}  // namespace

HttpReply ask_hub(const HttpCall& call, const Env& env) {
  // The hub counts requests in windows of five minutes.
  constexpr double longest_wait_s = 330;
  constexpr int most_waits = 3;
  for (int waits = 0;; ++waits) {
    HttpReply reply = ask_hub_once(call, env);
    const auto told_s = seconds_to_wait(reply);
    const bool limited = reply.status == 429 || (reply.status == 503 && told_s);
    const double wait_s = std::max(1.0, told_s.value_or(1 << waits));
    if (!limited || call.timeout_s || waits == most_waits || wait_s > longest_wait_s) return reply;
    env.note(fmt::format("Hugging Face is limiting requests (HTTP {}), so waiting {}.",
                         reply.status, format_duration(wait_s)));
    env.pause(wait_s + 0.2);
  }
}

namespace {

std::int64_t bytes_so_far(const fs::path& partial) {
  return fs::exists(partial) ? static_cast<std::int64_t>(fs::file_size(partial)) : 0;
}

HttpReply continue_download(const Download& download, const fs::path& partial, const Env& env) {
  std::int64_t start = bytes_so_far(partial);
  if (download.bytes && start == *download.bytes && fs::exists(partial)) return {.status = 200};
  std::ofstream file(partial, std::ios::binary | std::ios::app);
  std::int64_t received = 0;
  ByteProgress progress("Downloading " + fs::path(download.name).filename().string(),
                        download.bytes, env);
  progress.show(start, 0);
  const auto check_file = [&] {
    if (file) return;
    throw unreadable_input(fmt::format("cannot write {}: {}", partial.string(), system_message()),
                           "Free some space, or point HF_HOME at another disk.");
  };
  const auto receive = [&](long status, std::string_view bytes) {
    if (status == 200 && start > 0) {  // the server cannot resume, and sends the whole file
      fs::resize_file(partial, 0);
      start = 0;
    }
    received += std::ssize(bytes);
    if (download.bytes && start + received > *download.bytes) {
      fs::remove(partial);
      throw unreadable_input(download.name + " is longer than the hub said", "Try again.");
    }
    file << bytes;
    check_file();
    progress.show(start + received, received);
  };
  HttpReply result = ask_hub({download.url, download.token, start, receive}, env);
  file.close();
  check_file();
  if (result.ok() && start + received < download.bytes) result.network_error = "it ended early";
  return result;
}

/// Retries for as long as each attempt gets further, and twice more after that.
HttpReply finish_download(const Download& download, const fs::path& partial, const Env& env) {
  std::int64_t most = bytes_so_far(partial);
  for (int fruitless = 0;;) {
    HttpReply result = continue_download(download, partial, env);
    const bool may_pass = !result.network_error.empty() || result.status >= 500;
    const std::int64_t have = bytes_so_far(partial);
    fruitless = have > most ? 0 : fruitless + 1;
    most = std::max(most, have);
    if (!may_pass || fruitless > 2) return result;
    env.pause(0.5 * fruitless);
  }
}

}  // namespace

HttpReply download_file(const Download& download, const fs::path& path, const Env& env) {
  const fs::path partial = path.string() + ".incomplete";
  // Without a length there is no telling whether what is there is a beginning of this file.
  if (!download.bytes || bytes_so_far(partial) > *download.bytes) fs::remove(partial);
  const std::int64_t kept = bytes_so_far(partial);
  require_free_space(path.parent_path(), download.bytes.value_or(0) - kept, download.name);
  constexpr std::int64_t worth_a_line = 10'000'000;
  if (kept > 0) {
    env.note(fmt::format("Resuming {} after {}", download.name,
                         format_bytes(static_cast<double>(kept))));
  } else if (download.bytes >= worth_a_line) {
    env.note(fmt::format("Downloading {} ({})", download.name,
                         format_bytes(static_cast<double>(download.bytes.value_or(0)))));
  }

  HttpReply result = finish_download(download, partial, env);
  if (!result.ok()) return result;
  if (download.sha256 && hash_with_progress(partial, download.name, env) != *download.sha256) {
    fs::remove(partial);
    throw unreadable_input(download.name + " arrived damaged: its SHA-256 is not the hub's",
                           "The copy was deleted. Try again, and check any proxy or mirror.");
  }
  fs::rename(partial, path);
  return result;
}

}  // namespace ecocompute
