#include <algorithm>

#include "api/rest.hpp"
#include "base/env.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"

namespace ecocompute {
namespace {

RestOptions rest_options_from(const Arguments& arguments) {
  RestOptions options{.requests_per_minute = arguments.integer("rate-limit", 1, 1'000'000'000)};
  HttpOptions& http = options.http;
  http.host = arguments.text("host").value_or(http.host);
  // To the system, no name means every address.
  if (trim(http.host).empty())
    throw usage_error("--host is empty", "Leave it out to serve this machine only.");
  http.port = arguments.integer("port", 0, 65535).value_or(http.port);
  http.timeout_s = arguments.number("timeout", 0.1, 3600).value_or(http.timeout_s);
  if (const auto most = arguments.integer("max-connections", 1, 100'000))
    http.most_connections = static_cast<std::size_t>(*most);
  // An IPv6 address is answered to anyway.
  if (!contains(http.host, ":")) options.access.allow_host(http.host);
  for (const std::string& name : arguments.list("allow-host")) options.access.allow_host(name);
  for (const std::string& origin : arguments.list("allow-origin"))
    options.access.allow_origin(origin);
  return options;
}

/// The advisor that answers other origins, which is over the bundled tables alone. There is none if
/// the server knows nothing private: no stored row, and no card of this machine.
std::optional<Advisor> published_advisor(const Advisor& advisor, const Arguments& arguments,
                                         const RestOptions& options) {
  const bool has_stored_rows = !arguments.has("evidence") &&
                               !std::ranges::all_of(advisor.evidence().measurements, is_curated);
  if (has_stored_rows) return Advisor::from(with_bundled());
  return options.local_card.empty() ? std::nullopt : std::optional(advisor);
}

ExitCode run_serve(const Arguments& arguments, const Env& env) {
  RestOptions options = rest_options_from(arguments);
  options.local_card = local_card_name(env);
  const std::string& host = options.http.host;
  const Advisor advisor = advisor_from(arguments, env);
  const std::optional<Advisor> published = published_advisor(advisor, arguments, options);
  catch_interrupts(env.stop_token());
  serve_rest(advisor, published, options, env, [&](const std::string& origin) {
    if (!host.starts_with("127.") && host != "localhost" && host != "::1") {
      env.warn(
          "There is no authentication: whoever reaches this address can read your stored results.");
    }
    if (arguments.has("json")) print(to_line({{"url", origin}}));
    env.note("Serving on " + origin + " (Ctrl-C stops it)");
  });
  return ExitCode::done;
}

}  // namespace

Subcommand serve_command() {
  return {.name = "serve",
          .summary = "Serve the evidence page and the REST API",
          .flags = {{"host", "ADDRESS", "Where to listen (default 127.0.0.1: this machine only)"},
                    {"port", "N", "0 takes any free port (default 8000)"},
                    {"allow-origin",
                     "ORIGIN",
                     "Let this web page read your stored results; * for all",
                     {},
                     kRepeatable},
                    {"allow-host",
                     "NAME",
                     "Answer to this name, beside localhost and numeric addresses",
                     {},
                     kRepeatable},
                    {"timeout", "SECONDS",
                     "The time that a client has to send or take one message (default 10)"},
                    {"max-connections", "N",
                     "Past this, the longest silent one is closed (default 512)"},
                    {"rate-limit", "N", "Requests a minute from one address (default: no limit)"},
                    evidence_flag(),
                    json_flag()},
          .examples =
              "Examples:\n"
              "  ecocompute serve\n"
              "  curl 'http://127.0.0.1:8000/v1/estimate?params_b=7&gpu=4090&precision=NF4'",
          .run = run_serve};
}

}  // namespace ecocompute
