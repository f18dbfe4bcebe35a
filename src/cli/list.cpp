#include <fmt/format.h>

#include "advice/question_flags.hpp"
#include "advice/scope.hpp"
#include "cli/asking.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "core/text.hpp"
#include "evidence/evidence.hpp"
#include "evidence/export.hpp"
#include "evidence/stack_id.hpp"
#include "evidence/store.hpp"
#include "render/evidence_text.hpp"

namespace ecocompute {
namespace {

std::vector<Observation> all_rows(const Arguments& arguments) {
  if (const auto tables = arguments.text("evidence")) return load_evidence(*tables);
  std::vector<Observation> rows = with_bundled({});
  std::ranges::move(read_store(default_store_path()), std::back_inserter(rows));
  return rows;
}

std::vector<Observation> chosen_rows(const Arguments& arguments) {
  std::vector<Observation> rows = all_rows(arguments);
  const Question filter = setup_from(arguments, Advisor(rows));
  const std::string model = lower(arguments.text("model").value_or(""));
  const auto is_chosen = [&](const Observation& row) {
    return (!arguments.has("mine") || row.own()) &&
           (!arguments.has("batch-size") || row.batch_size == filter.batch_size) &&
           (filter.engine.empty() || row.engine == filter.engine) &&
           (filter.precision.empty() ||
            row.precision == canonical_precision(filter.precision, row.engine)) &&
           (filter.stack.empty() || names_stack(filter.stack, row.stack_id, row.versions)) &&
           contains(lower(row.model), model_base_name(model)) &&
           is_asked_card(filter.card, card_named(row.gpu_model, row.gpu_arch));
  };
  std::erase_if(rows, std::not_fn(is_chosen));
  return rows;
}

void write_reports(const Json& reports, const fs::path& folder) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw usage_error(folder.string() + " is not an empty folder",
                      "Choose another --out; nothing is overwritten.");
  }
  for (std::size_t i = 0; i < reports.size(); ++i) {
    write_atomically(folder / fmt::format("report-{:05}.json", i + 1), to_text(reports[i]));
  }
  ConsoleProgress().note(fmt::format("Wrote {} reports into {}", reports.size(), folder.string()));
}

ExitCode run_list(const Arguments& arguments) {
  const std::string format =
      arguments.text("format").value_or(arguments.has("json") ? "json" : "text");
  if (arguments.has("json") && (format == "text" || format == "csv"))
    throw usage_error("--json and --format " + format + " exclude each other");
  const bool flat = format == "flat" || format == "report";
  const auto out = arguments.text("out");
  if (out && !flat) throw usage_error("--out is for --format flat", "Redirect the other formats.");

  const std::vector<Observation> rows = chosen_rows(arguments);
  if (format == "text" || format == "csv") {
    print(format == "csv" ? observations_to_csv(rows) : observations_text(rows));
    return ExitCode::done;
  }
  Json entries = Json::array();
  for (const Observation& row : rows)
    entries.push_back(flat ? flat_report_to_json(flat_report_of(row)) : observation_to_json(row));
  if (out) write_reports(entries, *out);
  if (!out || arguments.has("json")) print(to_text(entries));
  return ExitCode::done;
}

}  // namespace

Subcommand list_command() {
  std::vector<Flag> flags = setup_flags();
  flags.insert(flags.end(), {{"model", "TEXT", "Part of the model's name"},
                             {"mine", "", "Only what you measured or imported"},
                             evidence_flag(),
                             {"format",
                              "FORMAT",
                              "flat (or report) is an array of flat reports",
                              {"text", "json", "csv", "flat", "report"}},
                             {"out", "DIR", "With --format flat: one file for each report"},
                             json_flag()});
  return {.name = "list",
          .summary = "Show, filter and export the evidence",
          .flags = std::move(flags),
          .examples =
              "Examples:\n  ecocompute list --gpu 4090 --precision INT8\n  ecocompute list --mine "
              "--format csv > mine.csv",
          .run = run_list};
}

}  // namespace ecocompute
