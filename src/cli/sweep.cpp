#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/env.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "sweep/cell_messages.hpp"
#include "sweep/output.hpp"
#include "sweep/sweep_json.hpp"

namespace ecocompute {
namespace {

void check_sweep_flags(const Arguments& arguments) {
  const auto has = [&](const char* flag) { return arguments.has(flag); };
  if (arguments.text("out").value_or("").empty() && !has("dry-run")) {
    throw usage_error("a sweep needs a folder for its results",
                      "Name one with --out. To check the plan without running it, add --dry-run.");
  }
  for (const char* flag : {"detach", "sbatch"}) {
    if (has(flag) && !has("slurm"))
      throw usage_error(fmt::format("--{} is for --slurm", flag),
                        fmt::format("Add --slurm, or leave out --{}.", flag));
  }
  if (has("gpu") && !has("slurm") && !has("dry-run")) {
    throw usage_error("--gpu names a card on another machine, so it needs --dry-run or --slurm",
                      "To choose among this machine's cards, use --cards.");
  }
  if (has("cards") && (has("slurm") || has("gpu"))) {
    throw usage_error(
        "--cards is for the cards of this machine, so it does not go with --slurm or --gpu",
        "Leave out --cards.");
  }
  if (std::ranges::count_if(std::array{"dry-run", "merge", "cell"}, has) > 1) {
    throw usage_error("--dry-run, --merge and --cell exclude each other", "Give only one of them.");
  }
}

SweepOptions sweep_options(const Arguments& arguments) {
  return {.out = arguments.text("out").value_or(""),
          .cards = arguments.list("cards"),
          .most_at_once = arguments.integer("max-parallel", 1, kMostSweepCells),
          .gpu = arguments.text("gpu"),
          .check_fit = !arguments.has("ignore-fit"),
          .slurm = arguments.has("slurm"),
          .detach = arguments.has("detach"),
          .sbatch = arguments.texts("sbatch")};
}

ExitCode run_one_cell(Sweep& sweep, const std::string& name, bool json, const Env& env) {
  const CellStatus status = sweep.run_one(name);
  env.clear_status();
  TerminalText text(output_terminal(env));
  text.paragraph(cell_sentences(name, status));
  print(json ? to_text(cell_to_json(status)) : text.text());
  if (status.state == CellState::complete || status.state == CellState::dropped)
    return ExitCode::done;
  return env.stop_requested() ? ExitCode::interrupted : ExitCode::measurement_failed;
}

ExitCode run_sweep(const Arguments& arguments, const Env& console) {
  LogToSweep to_sweep;
  const bool is_child = arguments.has("cell") && console.variable(kReportToSweepVariable);
  const Env env = is_child ? console.with_log(to_sweep) : console;
  check_sweep_flags(arguments);
  const bool json = arguments.has("json");
  Sweep sweep(read_sweep_plan(arguments.operands.at(0), env), sweep_options(arguments), env);
  if (arguments.has("dry-run")) {
    sweep.dry_run();
    print(json ? to_text(sweep_to_json(sweep, true)) : dry_run_text(sweep, output_terminal(env)));
    return ExitCode::done;
  }
  catch_interrupts(env.stop_token());
  if (const auto cell = arguments.text("cell")) return run_one_cell(sweep, *cell, json, env);
  arguments.has("merge") ? sweep.merge() : sweep.run();
  env.clear_status();
  json ? print(to_text(sweep_to_json(sweep, false)))
       : print_answer(outcome_text(sweep, output_terminal(env)));
  return sweep.exit_code();
}

}  // namespace

Subcommand sweep_command() {
  return {.name = "sweep",
          .summary = "Measure many models and settings from one plan file",
          .operands = {"PLAN",
                       "A YAML file whose keys are the flags of `measure`. Each list under "
                       "`matrix` gives values to try",
                       1, 1},
          .flags =
              {{"out", "DIR",
                "The folder for the results: results.csv, report.html, and a folder for each cell"},
               {"dry-run", "",
                "Check the plan and estimate its time, without running or writing anything"},
               {"cards",
                "all|INDEX|UUID,...",
                "Run one cell at a time on each of these cards",
                {},
                kRepeatable},
               {"max-parallel", "N", "The most cells that may run at once"},
               {"gpu", "NAME", "With --dry-run or --slurm, the card that the models must fit"},
               {"ignore-fit", "", "Also try models that seem too large for the card's VRAM"},
               {"slurm", "",
                "Submit the cells to Slurm as a job array with one GPU for each job, and wait for "
                "them"},
               {"sbatch", "OPTIONS", "Further options for Slurm's sbatch", {}, kRepeatable},
               {"detach", "", "With --slurm, submit the jobs and do not wait for them"},
               {"merge", "",
                "Measure nothing, and gather the results that the cells have written so far"},
               {"cell", "NAME",
                "Measure only this cell, and write only its folder. --dry-run lists the names"},
               json_flag()},
          .examples =
              "A cell is one combination of the plan's settings, such as one model at one batch "
              "size. Each cell is one `ecocompute measure`, with its own baseline. To finish a "
              "sweep that was stopped, run the same command again.\n\n"
              "Examples:\n"
              "  ecocompute sweep plan.yaml --dry-run\n"
              "  ecocompute sweep plan.yaml --out results --cards all\n"
              "  ecocompute sweep plan.yaml --out results --slurm --sbatch='-p gpu --time=2:00:00'",
          .run = run_sweep};
}

}  // namespace ecocompute
