#include "cli/optimize.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/advice_json.hpp"
#include "advice/requests.hpp"
#include "catalog/precision.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "formats/session_file.hpp"
#include "render/text/optimization.hpp"

namespace ecocompute {
namespace {

ExitCode run_optimize(const Arguments& arguments, const Env& env) {
  const Advisor advisor = advisor_from(arguments, env);
  const SearchRequest request = arguments.request(search_settings);
  const Search search = search_from(request, advisor, local_machine(env));
  for (const std::string& precision : search.precisions) {
    // A misspelt name is a usage error here, where a route only notes it.
    if (!Precision(precision).is_16_bit())
      setup_from({.precision = precision, .engine = request.subject.engine}, advisor);
  }
  const Optimization optimization = optimize(search, advisor);
  if (optimization.candidates.empty()) {
    throw Error(ExitCode::answer_is_no,
                search.question.rate ? "none of these precisions can be scored at that rate"
                                     : "there is no evidence to score any of these precisions",
                fmt::to_string(fmt::join(optimization.notes, "\n  ")));
  }
  print(arguments.has("json") ? to_text(optimization_to_json(optimization))
                              : optimization_text(optimization));
  return optimization.feasible_count > 0 ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

Subcommand optimize_command() {
  SettingTable flags = describe_settings(search_settings);
  flags.push_back(evidence_flag());
  flags.push_back(json_flag());
  return {.name = "optimize",
          .summary = "Pick a precision and a batch under limits on speed and memory",
          .flags = std::move(flags),
          .examples =
              "Exits 1 if nothing meets the limits.\n\n"
              "Examples:\n"
              "  ecocompute optimize --gpu 4090 --model Qwen/Qwen2.5-7B --max-latency-ms 50\n"
              "  ecocompute optimize --gpu T4 --model 7B --batch-size 1 --objective min_vram",
          .run = run_optimize};
}

namespace {

SettingTable demand_flags() {
  return {{"demand", "REQUESTS_PER_S", "With a session: the traffic to serve"},
          {"pue", "N", "With a session: the building's power over its machines' (default 1)"},
          {"price", "PER_KWH", "With a session: the price of electricity, in any currency"},
          {"carbon", "G_PER_KWH", "With a session: the grid's grams of CO2 for each kWh"}};
}

ExitCode run_demand(const Arguments& arguments) {
  if (!arguments.has("demand"))
    throw usage_error("a session needs --demand", "Give the requests a second to serve.");
  Demand demand{arguments.number("demand", 1e-6, 1e9).value(),
                arguments.number("pue", 1, 10).value_or(1), arguments.number("price", 0, 1e9),
                arguments.number("carbon", 0, 1e4)};
  demand.host_watts = arguments.number("host-watts", 0, kMostHostWatts);
  const Session session = read_session(arguments.operands.at(0));
  if (!demand.host_watts) demand.host_watts = session.plan.host_watts;
  const Provision answer = provision(session, demand);
  print(arguments.has("json") ? to_text(provision_to_json(session, answer))
                              : provision_text(session, answer));
  return answer.recommended() != nullptr ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

Subcommand with_demand(Subcommand optimize) {
  optimize.run = [by_model = optimize.run, others = optimize.flags](const Arguments& arguments,
                                                                    const Env& env) {
    const bool by_session = !arguments.operands.empty();
    for (const Setting& flag : by_session ? others : demand_flags()) {
      if (!arguments.has(flag.name) || flag.name == json_flag().name || flag.name == "host-watts")
        continue;
      throw by_session
          ? usage_error("--" + flag.name + " does not go with a session",
                        "The session has its own card, model and limits.")
          : usage_error("--" + flag.name + " needs a session that was measured under load",
                        "For example: ecocompute optimize SESSION_DIR --demand 20");
    }
    return by_session ? run_demand(arguments) : by_model(arguments, env);
  };
  optimize.operands = {"SESSION_DIR", "What `measure --rate` wrote, to size a fleet from", 0, 1};
  for (const Setting& flag : demand_flags()) optimize.flags.push_back(flag);
  optimize.examples += "\n  ecocompute optimize under-load/ --demand 40 --price 0.25 --carbon 350";
  return optimize;
}

}  // namespace ecocompute
