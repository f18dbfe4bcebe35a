#include "sweep/sweep.hpp"

#include <fmt/format.h>

#include "base/env.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "sweep/output.hpp"

namespace ecocompute {
namespace {

void check_sweep_flags(const Arguments& arguments) {
  const auto has = [&](const char* flag) { return arguments.has(flag); };
  if (arguments.text("out").value_or("").empty() && !has("dry-run")) {
    throw usage_error("a sweep needs a folder", "Name it with --out, or add --dry-run.");
  }
  for (const char* flag : {"detach", "sbatch"}) {
    if (has(flag) && !has("slurm")) throw usage_error(fmt::format("--{} is for --slurm", flag));
  }
  if (has("gpu") && !has("slurm") && !has("dry-run")) {
    throw usage_error("--gpu names a card that is elsewhere, for --dry-run or --slurm",
                      "To choose among the cards here, use --cards.");
  }
  if (has("cards") && (has("slurm") || has("gpu"))) {
    throw usage_error("--cards is for the cards of this machine", "Leave it out.");
  }
  if (std::ranges::count_if(std::array{"dry-run", "merge", "cell"}, has) > 1) {
    throw usage_error("--dry-run, --merge and --cell exclude each other", "Give one of them.");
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

ExitCode run_sweep(const Arguments& arguments, const Env& env) {
  check_sweep_flags(arguments);
  const bool json = arguments.has("json");
  Sweep sweep(read_sweep_plan(arguments.operands.at(0), env), sweep_options(arguments), env);
  if (arguments.has("dry-run")) {
    sweep.dry_run();
    print(json ? to_text(sweep_to_json(sweep, true)) : dry_run_text(sweep));
    return ExitCode::done;
  }
  catch_interrupts(env.stop_token());
  if (const auto cell = arguments.text("cell")) {
    const CellStatus status = sweep.run_one(*cell);
    env.clear_status();
    print(json ? to_text(cell_to_json(status)) : printable(cell_line(status)) + "\n");
    if (status.state == CellState::complete || status.state == CellState::dropped)
      return ExitCode::done;
    return env.stop_requested() ? ExitCode::interrupted : ExitCode::measurement_failed;
  }
  arguments.has("merge") ? sweep.merge() : sweep.run();
  env.clear_status();
  print(json ? to_text(sweep_to_json(sweep, false)) : outcome_text(sweep));
  return sweep.exit_code();
}

}  // namespace

Subcommand sweep_command() {
  return {
      .name = "sweep",
      .summary = "Measure every cell of a plan, here or on a Slurm cluster",
      .operands = {"PLAN", "A YAML file: measure's flags as keys, and lists under `matrix`", 1, 1},
      .flags = {{"out", "DIR", "Gets a folder for each cell, results.csv and the page"},
                {"dry-run", "", "Check the plan and estimate its time; run and write nothing"},
                {"cards",
                 "all|INDEX|UUID,...",
                 "Share the cells among these cards, side by side",
                 {},
                 kRepeatable},
                {"max-parallel", "N", "Cells that may run at once"},
                {"gpu", "NAME", "With --dry-run or --slurm: the card that cells must fit"},
                {"ignore-fit", "", "Try cells that seem too large for the card"},
                {"slurm", "", "Submit the cells as a job array, one GPU each, and wait"},
                {"sbatch", "OPTIONS", "Options of your own for sbatch", {}, kRepeatable},
                {"detach", "", "Submit without waiting"},
                {"merge", "", "Only gather what the cells have written so far"},
                {"cell", "NAME", "Measure this one cell, and write only its folder"},
                json_flag()},
      .examples =
          "Examples:\n"
          "  ecocompute sweep plan.yaml --dry-run\n"
          "  ecocompute sweep plan.yaml --out results --cards all\n"
          "  ecocompute sweep plan.yaml --out results --slurm --sbatch='-p gpu --time=2:00:00'\n"
          "Run the same command again to finish a sweep that was stopped.",
      .run = run_sweep};
}

}  // namespace ecocompute
