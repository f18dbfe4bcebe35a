#include "derive/recut.hpp"

#include <fmt/format.h>

#include "base/privacy/sharing.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "formats/redaction.hpp"
#include "render/numbers.hpp"
#include "render/table.hpp"

namespace ecocompute {
namespace {

RecutWindow chosen_window(const Arguments& arguments) {
  const auto name = arguments.text("window");
  const auto from = arguments.text("from");
  const auto to = arguments.text("to");
  if (name && (from || to))
    throw usage_error("--window and --from or --to both name a window", "Give only one.");
  RecutWindow window = RecutWindow::generation();
  if (from) window.from = Moment::parse(*from);
  if (to) window.to = Moment::parse(*to);
  if (from || to || lower(name.value_or("")) == "generation") return window;
  return RecutWindow::whole_process();
}

TableRow window_row(std::string label, const Json& results) {
  const auto joules = [&](const char* key) {
    const auto millijoules = find_number(results, key);
    return millijoules ? format_figure(Joules::from_millijoules(*millijoules).value(), 4) : "";
  };
  const auto delta = find_number(results, "vs_fp16_energy_pct");
  return {std::move(label), joules("energy_per_token_mj"), joules("fp16_energy_per_token_mj"),
          format_percent(delta)};
}

std::string recut_text(const Json& report, const RecutWindow& window, const Terminal& terminal) {
  const std::string before = find_string(report, "recut/source_window").value_or("unrecorded");
  const std::string after =
      fmt::format("{} ({} to {})", window.name(), window.from.text(), window.to.text());
  TerminalText text(terminal);
  text.table({table_columns({"window"}, {"J/token", "baseline", "energy"}),
              {window_row(before + " (as reported)", find(report, "recut/source_results")),
               window_row(after, find(report, "results"))}});
  if (const auto shift = find_number(report, "recut/delta_shift_points")) {
    text.blank_line();
    text.paragraph(
        fmt::format("The new window moves the change in energy by {:+.1f} points. That is "
                    "from one pair of runs (n = 1).",
                    *shift),
        Tone::strong);
  }
  return text.text();
}

ExitCode run_recut(const Arguments& arguments, const Env& env) {
  const RecutWindow window = chosen_window(arguments);
  fs::path source = arguments.operands[0];
  if (fs::is_directory(source)) source /= "energy.json";
  Recut result = recut(source, window, env);
  learn_secrets_of_session_above(source);
  result.report = shareable_document(std::move(result.report));
  const auto out = arguments.text("out");
  if (out) write_recut(result, source, *out);

  for (const std::string& warning : result.warnings) env.warn(warning);
  print(arguments.has("json") ? to_text(result.report)
                              : recut_text(result.report, window, output_terminal(env)));
  env.note(out ? "Wrote " + (fs::path(*out) / "energy.json").string()
               : "Add --out DIR to keep the new report with its traces.");
  return ExitCode::done;
}

}  // namespace

Subcommand recut_command() {
  return {
      .name = "recut",
      .summary = "Work out a run's energy over another stretch of time",
      .operands = {"REPORT",
                   "An energy.json that has the power trace of its whole run, or its folder", 1, 1},
      .flags = {{"window",
                 "NAME",
                 "The stretch of time to count: whole-process (the default), which includes "
                 "loading the model, or generation",
                 {"whole-process", "generation"}},
                {"from", "MOMENT",
                 "Count from this moment, such as model_ready, or measure_start-2 for two seconds "
                 "before the measuring began"},
                {"to", "MOMENT", "Count up to this moment, such as measure_end+1.5"},
                {"out", "DIR", "Save the new report and its traces in this new folder"},
                json_flag()},
      .examples =
          "Examples:\n"
          "  ecocompute recut results/NF4/1/energy.json --out whole-process\n"
          "  ecocompute recut results/NF4/1 --from model_ready",
      .run = run_recut};
}

}  // namespace ecocompute
