#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "formats/session_file.hpp"
#include "render/text/citations.hpp"

namespace ecocompute {
namespace {

/// A folder that happens to have a topic's name, such as "data", counts only if it holds sessions.
bool names_a_file(const std::string& operand) {
  std::error_code ignored;
  if (fs::is_regular_file(operand, ignored) || contains(operand, "/") || operand.ends_with(".json"))
    return true;
  return fs::is_directory(operand, ignored) &&
         (fs::exists(fs::path(operand) / kSessionFileName, ignored) ||
          !sessions_under(operand).empty());
}

std::vector<Artifact> artifacts_of_files(const std::vector<std::string>& paths, const Env& env) {
  std::vector<Artifact> artifacts;
  std::set<std::string> credits;
  for (const std::string& path : paths) {
    const Sources sources = sources_of_file(path);
    if (sources.are_by_author) {
      env.note(path +
               " names only the authors of its data, so all their work is listed. For just "
               "the sources that it used, save the advice with --verbose or --json.");
    }
    credits.insert(sources.other_credits.begin(), sources.other_credits.end());
    for (const Artifact& artifact : sources.artifacts) {
      if (std::ranges::count(artifacts, artifact.key, &Artifact::key) == 0)
        artifacts.push_back(artifact);
    }
  }
  for (const std::string& credit : credits)
    env.note("Some of the measurements have no DOI. Please credit " + credit + ".");
  return artifacts;
}

std::vector<Artifact> chosen_artifacts(const std::vector<std::string>& operands, const Env& env) {
  if (!operands.empty() && std::ranges::all_of(operands, names_a_file))
    return artifacts_of_files(operands, env);
  const std::string topic = fmt::to_string(fmt::join(operands, " "));
  std::vector<Artifact> artifacts = artifacts_for_topic(topic);
  if (artifacts.empty()) {
    throw Error(ExitCode::answer_is_no,
                fmt::format("none of the known papers and datasets has results for '{}'", topic),
                "`ecocompute cite --format text` lists them, and says what each is for.");
  }
  return artifacts;
}

ExitCode run_cite(const Arguments& arguments, const Env& env) {
  const std::string format =
      arguments.text("format").value_or(arguments.has("json") ? "csl" : "bibtex");
  if (arguments.has("json") && format != "csl")
    throw usage_error("--json and --format " + format + " exclude each other",
                      "Give only one of them.");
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
  return {.name = "cite",
          .summary = "Print what to cite for your results, or for a topic",
          .operands = {"TOPIC|PATH",
                       "The folder of a session or a sweep, a file of saved advice, or a topic "
                       "such as fp8, method, vllm h100 or measurements. Without one, it prints "
                       "EcoCompute's six papers and datasets",
                       0, Operands::kAny},
          .flags = {{"format",
                     "FORMAT",
                     "How to write the references, where csl is CSL-JSON (default: bibtex)",
                     {"bibtex", "csl", "text"}},
                    json_flag()},
          .examples =
              "Examples:\n  ecocompute cite results > references.bib\n  ecocompute cite int8 ada\n "
              " ecocompute cite advice.json --format csl",
          .run = run_cite};
}

}  // namespace ecocompute
