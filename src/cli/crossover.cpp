#include "render/text/crossover.hpp"
#include "advice/advice_json.hpp"
#include "advice/requests.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"

namespace ecocompute {
namespace {

ExitCode run_crossover(const Arguments& arguments, const Env& env) {
  const Advisor advisor = advisor_from(arguments, env);
  const Question asked = setup_from(arguments.request(setup_settings), advisor);
  const std::vector<Crossover> crossovers = advisor.crossovers(asked);
  Json entries = Json::array();
  for (const Crossover& crossover : crossovers) entries.push_back(crossover_to_json(crossover));
  print(arguments.has("json")
            ? to_text(entries)
            : crossovers_text(crossovers, asked, output_terminal(env), asked_detail(arguments)));
  return ExitCode::done;
}

}  // namespace

Subcommand crossover_command() {
  SettingTable flags = describe_settings(setup_settings);
  flags.push_back(evidence_flag());
  flags.push_back(verbose_flag());
  flags.push_back(json_flag());
  return {.name = "crossover",
          .summary = "Show the model size above which quantizing saved energy",
          .flags = std::move(flags),
          .examples = "Example:\n  ecocompute crossover --gpu 5090 --precision NF4",
          .run = run_crossover};
}

}  // namespace ecocompute
