#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "render/text/citations.hpp"

namespace ecocompute {
namespace {

bool names_a_file(const std::string& operand) {
  std::error_code ignored;
  return fs::is_regular_file(operand, ignored) ||
         fs::exists(fs::path(operand) / "session.json", ignored) || contains(operand, "/") ||
         operand.ends_with(".json");
}

std::vector<Artifact> chosen_artifacts(const std::vector<std::string>& operands, const Env& env) {
  if (operands.size() == 1 && names_a_file(operands[0])) {
    const Sources sources = sources_of_file(operands[0]);
    for (const std::string& credit : sources.other_credits) {
      env.note("Some of its rows have no DOI; credit " + credit + ".");
    }
    return sources.artifacts;
  }
  const std::string topic = fmt::to_string(fmt::join(operands, " "));
  std::vector<Artifact> artifacts = artifacts_for_topic(topic);
  if (artifacts.empty()) {
    throw Error(ExitCode::answer_is_no, fmt::format("no artifact has results for '{}'", topic),
                "`ecocompute cite --format text` says what each is for.");
  }
  return artifacts;
}

ExitCode run_cite(const Arguments& arguments, const Env& env) {
  const std::string format =
      arguments.text("format").value_or(arguments.has("json") ? "csl" : "bibtex");
  if (arguments.has("json") && format != "csl")
    throw usage_error("--json and --format " + format + " exclude each other");
  const std::vector<Artifact> artifacts = chosen_artifacts(arguments.operands, env);
  if (format == "csl") {
    print(to_text(citations_as_csl(artifacts)));
  } else {
    print(format == "text" ? citations_as_text(artifacts) : citations_as_bibtex(artifacts));
  }
  return ExitCode::done;
}

}  // namespace

Subcommand cite_command() {
  return {
      .name = "cite",
      .summary = "What to cite for a topic, a session or saved advice",
      .operands = {"TOPIC|FILE",
                   "Such as fp8, method, vllm h100 or measurements; EcoCompute's six without one",
                   0, Operands::kAny},
      .flags =
          {{"format", "FORMAT", "csl is CSL-JSON (default: bibtex)", {"bibtex", "csl", "text"}},
           json_flag()},
      .examples =
          "Examples:\n  ecocompute cite int8 ada\n  ecocompute cite advice.json --format csl",
      .run = run_cite};
}

}  // namespace ecocompute
