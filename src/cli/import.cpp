#include "evidence/import.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "catalog/format_words.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "evidence/result_store.hpp"

namespace ecocompute {
namespace {

/// Another spelling of a format is stored as that format. Any other text is the user's own label.
std::string stated_precision(const Arguments& arguments) {
  const std::string typed = arguments.text("precision").value_or("");
  const auto spelt = spelt_format(typed);
  return spelt ? spelt->name : typed;
}

Json to_json(const ImportOutcome& outcome) {
  return {{"file", outcome.file.string()},
          {"added", outcome.added},
          {"replaced", outcome.replaced},
          {"already_stored", outcome.already_stored},
          {"passed_over", outcome.passed_over},
          {"notes", outcome.notes},
          {"questions", outcome.questions},
          {"error", outcome.error ? Json(outcome.error->describe()) : Json()}};
}

ExitCode run_import(const Arguments& arguments, const Env& env) {
  ExitCode code = ExitCode::done;
  Json outcomes = Json::array();
  const ImportOptions options{.as_published = arguments.has("as-published"),
                              .gpu = arguments.text("gpu").value_or(""),
                              .cards = arguments.integer("cards", 1, 4096),
                              .model = arguments.text("model").value_or(""),
                              .precision = stated_precision(arguments),
                              .engine = arguments.text("engine").value_or("")};
  std::vector<std::string> questions;
  for (const ImportOutcome& outcome : import_files(env.store_path(), arguments.operands, options)) {
    outcomes.push_back(to_json(outcome));
    const std::string file = outcome.file.string();
    for (const std::string& reason : outcome.passed_over)
      env.note(fmt::format("{}: passed over: {}", file, reason));
    for (const std::string& note : outcome.notes) env.note(fmt::format("{}: {}", file, note));
    if (outcome.error) {
      print_error(*outcome.error, env);
      code = std::max(code, outcome.error->code());
    } else if (!arguments.has("json") &&
               outcome.added + outcome.replaced + outcome.already_stored > 0) {
      print_paragraph(
          fmt::format("{}: {} added, {}{} already there{}", file, outcome.added,
                      outcome.replaced > 0 ? fmt::format("{} replaced, ", outcome.replaced) : "",
                      outcome.already_stored, outcome.speed_only ? "; speed only, no energy" : ""),
          env);
      for (const std::string& question : outcome.questions) {
        if (outcome.added + outcome.replaced > 0 && questions.size() < kMostQuestions &&
            std::ranges::count(questions, question) == 0)
          questions.push_back(question);
      }
    }
  }
  if (arguments.has("json")) print(to_text(outcomes));
  TerminalText next(output_terminal(env));
  if (!questions.empty()) next.paragraph("Now you can ask:", Tone::strong);
  for (const std::string& question : questions) next.command(question);
  print(next.text());
  return code;
}

}  // namespace

Subcommand import_command() {
  return {
      .name = "import",
      .summary = "Add your own measurements, or other tools' results",
      .operands = {"FILE|FOLDER",
                   "Measurements, reports, CSV tables, or results of llama-bench, vLLM and SGLang",
                   1, Operands::kAny},
      .flags = {{"as-published", "",
                 "The results are someone else's, so keep their credit, and do not treat them as "
                 "measured on your machine"},
                {"gpu", "NAME", "The card, if another tool's results do not name it"},
                {"cards", "N", "How many cards served the model (default 1)"},
                {"model", "ID", "The model, if another tool's results do not name it"},
                {"precision", "P",
                 "The format of the weights, if another tool's results do not name it"},
                {"engine", "NAME",
                 "The server that was measured, if it is not the one that the tool belongs to"},
                json_flag()},
      .examples =
          "Examples:\n  ecocompute import cluster-results/ runs.csv\n"
          "  ecocompute import vllm-result.json --gpu L4 --precision FP8",
      .run = run_import};
}

}  // namespace ecocompute
