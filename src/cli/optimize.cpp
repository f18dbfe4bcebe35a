#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/optimization_json.hpp"
#include "advice/optimizer_flags.hpp"
#include "catalog/precision.hpp"
#include "cli/asking.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "render/optimization_text.hpp"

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

}  // namespace ecocompute
