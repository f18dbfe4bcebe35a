#include "engine/worker_client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/foreign_json.hpp"
#include "io/encoding.hpp"

namespace ecocompute {
namespace {

/// A reply is a JSON object with "ok". Anything else, structured log lines too, is log output.
std::optional<Json> as_reply(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  Json value = parse_foreign_object(line);
  if (!value.contains("ok")) return std::nullopt;
  return value;
}

/// How long to wait for a real reply after a line that may be a malformed one.
constexpr double kGraceS = 3;

/// What is wrong with a line that is meant as a reply, but is not JSON.
std::optional<std::string> fault_of_near_reply(const std::string& line) {
  const std::string squeezed = replace_all(replace_all(lower(line), " ", ""), "'", "\"");
  constexpr std::array marks{"\"ok\":true", "\"ok\":false", "{ok:true", "{ok:false"};
  if (std::ranges::none_of(marks, [&](const char* mark) { return contains(squeezed, mark); })) {
    return std::nullopt;
  }
  // A log line may quote such an object. A progress bar runs into it without a space.
  const std::size_t glued = line.find("{\"ok\"");
  if (!squeezed.starts_with('{') && !squeezed.starts_with("\"ok\"") &&
      (glued == std::string::npos ||
       std::string_view(" =:").find(line[glued - 1]) != std::string::npos)) {
    return std::nullopt;
  }
  if (line.size() >= 1 << 20) return "it is longer than 1 MiB";
  if (nests_too_deeply(line)) return "it is nested too deeply";
  try {
    if (Json::parse(line).is_object()) return std::nullopt;  // a structured log line
    return "it is no object";
  } catch (const Json::exception& error) {
    const std::string what = error.what();
    return what.substr(what.find("] ") + 2, 200);
  }
}

}  // namespace

void WorkerClient::fail(const std::string& cause) const {
  throw measurement_failed(cause + process_.last_words());
}

Json WorkerClient::await_reply(const std::string& operation, double timeout_s) {
  const Stopwatch watch(clock_);
  std::optional<std::string> fault;
  double until_s = timeout_s;
  while (const auto line = process_.read_line(until_s - watch.seconds())) {
    if (auto reply = as_reply(*line)) return std::move(*reply);
    process_.log(*line);
    // A worker that goes on talking was only logging.
    if (auto near = fault_of_near_reply(*line)) fault = std::move(near);
    if (fault) until_s = std::min(timeout_s, watch.seconds() + kGraceS);
    if (watch.seconds() >= timeout_s) break;
  }
  if (fault) {
    fail(fmt::format("the worker's reply to {} is not one line of JSON: {}", operation,
                     one_line(*fault)));
  }
  if (process_.exit_code()) {
    fail(fmt::format("the worker {} during {}", process_.describe_exit(), operation));
  }
  fail(fmt::format("the worker timed out: no answer to {} within {:g} s (--timeout sets the limit)",
                   operation, timeout_s));
}

std::optional<Json> WorkerClient::try_ask(const Json& request, double timeout_s) {
  const std::string operation = request.at("op");
  process_.send(to_line(request));
  Json reply = await_reply(operation, timeout_s);
  if (reply["ok"] == true) return reply;
  const std::string error = find_string(reply, "error").value_or("it gave no reason");
  if (error == "unsupported") return std::nullopt;
  fail(fmt::format("the worker refused {}: {}", operation, printable(error.substr(0, 2000))));
}

Json WorkerClient::ask(const Json& request, double timeout_s) {
  auto reply = try_ask(request, timeout_s);
  if (!reply) {
    fail(fmt::format("the worker answered 'unsupported' to {}",
                     request.at("op").get<std::string>()));
  }
  return std::move(*reply);
}

}  // namespace ecocompute
