#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "formats/redaction.hpp"
#include "formats/session_file.hpp"
#include "render/text/session_change.hpp"

namespace ecocompute {
namespace {

ExitCode run_compare(const Arguments& arguments, const Env& env) {
  if (arguments.operands.size() != 2)
    throw usage_error("compare needs the folders of two measurements",
                      "Name the earlier one first, as in `ecocompute compare before after`.");
  const std::string format =
      arguments.text("format").value_or(arguments.has("json") ? "json" : "text");
  if (arguments.has("json") && format != "json")
    throw usage_error("--json and --format " + format + " exclude each other");
  const double drift = arguments.number("drift", 0, 100).value_or(kUsualDriftPercent);
  const RegressionLimits limits{
      .percent = arguments.number("max-regression", 0, 1e6),
      .kl_divergence = arguments.number("max-kl-regression", 0, 100),
      .perplexity_percent = arguments.number("max-perplexity-regression", 0, 1e6),
      .accuracy_points = arguments.number("max-accuracy-regression", 0, 100)};
  const Session before = shareable_session(read_session(arguments.operands[0]));
  const SessionChange change = compare_sessions(
      before, shareable_session(read_session(arguments.operands[1])), drift, limits);
  if (format == "json") {
    print(to_text(change_to_json(change)));
  } else {
    print(format == "markdown" ? change_as_markdown(change)
                               : change_as_text(change, output_terminal(env)));
  }
  return change.exit_code();
}

}  // namespace

Subcommand compare_command() {
  return {
      .name = "compare",
      .summary = "Compare two measurements, and fail on a regression",
      .operands = {"SESSION_DIR", "The folders of two measurements, with the earlier one first", 1,
                   Operands::kAny},
      .flags =
          {{"max-regression", "PERCENT",
            "Exit with 1 if a format's energy or quality is clearly worse, by more than this"},
           {"max-kl-regression", "N",
            "Exit with 1 if a format's KL divergence clearly rose by more than this"},
           {"max-perplexity-regression", "PERCENT",
            "Exit with 1 if a format's perplexity clearly rose by more than this"},
           {"max-accuracy-regression", "POINTS",
            "Exit with 1 if a format's share of correct answers clearly fell by more than this"},
           {"drift", "PERCENT", "How much your machine varies from day to day (default 3)"},
           {"format",
            "FORMAT",
            "Print text, json, or markdown for a comment on a pull request",
            {"text", "json", "markdown"}},
           json_flag()},
      .examples =
          "It exits with 1 for a regression, with 2 if the measurements cannot be compared, and "
          "with 4 if a limit cannot be checked.\n\n"
          "Examples:\n  ecocompute compare main/ branch/ --max-regression 5\n"
          "  ecocompute compare main/ branch/ --max-kl-regression 0.01",
      .run = run_compare};
}

}  // namespace ecocompute
