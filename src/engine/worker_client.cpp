#include "engine/worker_client.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/foreign_json.hpp"

namespace ecocompute {
namespace {

/// A reply is a JSON object with "ok". Anything else, structured log lines too, is log output.
std::optional<Json> as_reply(std::string_view line) {
  Json value = parse_foreign_object(line);
  if (!value.contains("ok")) return std::nullopt;
  return value;
}

}  // namespace

void WorkerClient::fail(const std::string& cause) const {
  throw measurement_failed(cause + process_.last_words());
}

Json WorkerClient::await_reply(const std::string& operation, double timeout_s) {
  const Stopwatch watch;
  while (const auto line = process_.read_line(timeout_s - watch.seconds())) {
    if (auto reply = as_reply(*line)) return std::move(*reply);
    process_.log(*line);
    if (watch.seconds() >= timeout_s) break;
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
