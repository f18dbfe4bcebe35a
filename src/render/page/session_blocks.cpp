#include "render/page/session_blocks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/decision.hpp"
#include "analysis/quality.hpp"
#include "analysis/session_conditions.hpp"
#include "analysis/session_terms.hpp"
#include "base/text.hpp"
#include "render/arms_table.hpp"
#include "render/numbers.hpp"
#include "render/page/bar_chart.hpp"
#include "render/page/load_blocks.hpp"
#include "render/page/result_charts.hpp"
#include "render/saturation_note.hpp"
#include "render/text/session.hpp"
#include "render/text/session_verdict.hpp"

namespace ecocompute::page {
namespace {

std::string best_arm_headline(const Session& session, const NamedResults& compared) {
  const std::string& baseline = session.plan.baseline().label;
  const std::vector<std::string>& best = session.best;
  if (best.size() > 1) return session_verdict(session).headline;
  const auto size = [](const NamedResult& arm) {
    return format_points(
        std::abs(arm.result->wall->delta_percent.value_or(plotted_change(*arm.result))),
        Rounding::sentence);
  };
  const std::string where = fmt::format("{}{}", session.prompts ? " per answer" : "",
                                        session.plan.host_watts ? " at the wall" : "");
  const auto winner = std::ranges::find(compared, best[0], &NamedResult::name);
  if (winner != compared.end()) {
    const bool has_both_sides = winner->result->comparison.divergence->same_top_percent.has_value();
    return has_both_sides || !decide(session, *winner->result).allow_quant()
               ? closing_sentence(session)
               : fmt::format("Use {}: it saves {}% energy{}.", best[0], size(*winner), where);
  }
  if (compared.size() > 1) return closing_sentence(session);
  const Decision decision = decide(session, *compared[0].result);
  if (decision.verdict == EnergyVerdict::saves && decision.quality_fault)
    return fmt::format("Keep {}: {} saves energy, but it loses too much quality.", baseline,
                       compared[0].name);
  if (decision.verdict == EnergyVerdict::costs) {
    return fmt::format("Keep {}: {} costs {}% more energy{}.", baseline, compared[0].name,
                       size(compared[0]), where);
  }
  return fmt::format("Keep {}.", baseline);
}

bool loses_too_much(const Session& session, const Measurement& result) {
  return differs_only_in_precision(result) && decide(session, result).quality_fault;
}

/// Without a sensor, what was found of the fastest arm: its time, and a fault in its quality.
std::string speed_headline(const Session& session, NamedResults compared) {
  const std::string& baseline = session.plan.baseline().label;
  const char* unit = session.prompts ? "answer" : "token";
  const bool is_alone = compared.size() == 1;
  std::erase_if(compared, [](const NamedResult& arm) {
    return is_in_doubt(*arm.result) ||
           verdict_of(plotted_interval(*arm.result)) == EnergyVerdict::uncertain;
  });
  if (compared.empty())
    return fmt::format("This session shows no clear change from {} in time per {}.", baseline,
                       unit);
  const Measurement& fastest = *std::ranges::min(compared, {}, [](const NamedResult& arm) {
                                  return plotted_change(*arm.result);
                                }).result;
  const double change = plotted_change(fastest);
  const bool loses_quality = loses_too_much(session, fastest);
  return fmt::format("{} takes {}% {} time per {} than {}{}{}.", fastest.arm,
                     format_points(std::abs(change), Rounding::sentence),
                     change < 0 ? "less" : "more", unit, baseline,
                     is_alone || change > 0 ? "" : ", the largest clear gain",
                     !loses_quality ? ""
                     : change < 0   ? ", but it loses too much quality"
                                    : ", and it loses too much quality");
}

Markup session_caveats(const Session& session) {
  std::vector<std::string> found;
  if (!session.sensor.present()) found.emplace_back("Speed was measured, but energy was not.");
  if (!session.finished_utc) {
    found.emplace_back("This session did not finish. `measure --resume` runs the rest.");
  }
  if (const auto failed = std::ranges::count(session.runs, false, &Run::ok); failed > 0) {
    found.push_back(fmt::format("{} of {} failed. `measure --resume` runs those repeats again.",
                                failed, format_count(session.runs.size(), "run")));
  } else if (session.finished_utc && session.status != SessionStatus::complete) {
    found.emplace_back("Some repeats gave no figure. `measure --resume` runs them again.");
  }
  if (session.synthetic()) {
    found.emplace_back("The weights are synthetic: random, in a real model's shape.");
  }
  const std::size_t warnings = session.warnings.size();
  return caveats(
      found, warnings == 0 ? "" : "This session has " + format_count(warnings, "warning") + ".");
}

Markup arm_tile(const Session& session, const Measurement& result) {
  const std::string sentence = verdict_sentence(session, result);
  if (!has_change(session, result)) return tile(result.arm, "No result", "", Tone::plain, sentence);
  if (is_in_doubt(result)) return tile(result.arm, "Not trusted", "", Tone::plain, sentence);
  // The verdict follows the wall where that is known, so the large figure does too.
  const auto& at_wall = result.wall->delta_percent;
  const std::string unit = lower(quantity_title(measured_quantity(session), {{&result}})) +
                           (at_wall ? " at the wall" : "") + (result.n == 1 ? ", n = 1" : "");
  const bool ruled_out = loses_too_much(session, result);
  const Tone tone = at_wall ? verdict_tone(result) : result_symbol(result).tone;
  return tile(result.arm + (ruled_out ? " loses too much quality" : ""),
              with_minus_signs(format_percent(at_wall.value_or(plotted_change(result)))), unit,
              ruled_out ? Tone::plain : tone, sentence);
}

TableRow run_cells(const Run& run) {
  const std::string remarks =
      dotted({run.error ? "Failed: " + *run.error : "", run.doubt.value_or(""),
              run.throttled ? "throttled" : "", run.power_capped ? "at the power limit" : ""});
  const std::string repeat = std::to_string(run.repeat);
  const std::string name = run.arm + run_variant(run);
  if (!run.figures) return {name, repeat, "", "", "", "", "", "", remarks};
  const RunFigures& figures = *run.figures;
  return {name,
          repeat,
          std::to_string(figures.tokens),
          format_figure(figures.seconds),
          format_figure(figures.joules, 4),
          format_figure(figures.idle_watts),
          format_figure(run.thermal.peak_c, 2),
          format_figure(figures.achieved_rate_hz),
          remarks};
}

std::string devices_in_detail(const SensorInfo& sensor) {
  std::vector<std::string> lines;
  for (const Device& device : sensor.devices) {
    lines.push_back(
        dotted({device.name, device.arch == "unknown" ? "" : device.arch,
                device.power_limit_w ? format_figure(device.power_limit_w) + " W limit" : ""}));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string software_versions_text(const Stack& stack) {
  std::vector<std::string> versions;
  if (stack.python) versions.push_back("Python " + *stack.python);
  if (stack.torch_cuda) versions.push_back("CUDA " + *stack.torch_cuda);
  for (const auto& [package, version] : stack.packages) versions.push_back(package + " " + version);
  return fmt::to_string(fmt::join(versions, ", "));
}

std::string engine_and_version(const Stack& stack) {
  return stack.engine_version == "unknown" ? stack.engine
                                           : stack.engine + " " + stack.engine_version;
}

/// Only the arms with a model, settings or software of their own.
std::string arms_in_detail(const Session& session) {
  std::vector<std::string> lines;
  for (const ArmFacts& arm : session.arms) {
    const std::string model = model_name(session, arm.arm);
    std::string own = model == session.plan.model ? "" : model;
    for (const auto& [name, value] : arm.settings)
      own = dotted({own, replace_all(name, "_", " ") + ": " + value});
    if (arm.stack)
      own = dotted({own, engine_and_version(*arm.stack), software_versions_text(*arm.stack)});
    if (!own.empty()) lines.push_back(dotted({arm.arm, own}));
  }
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::string quality_details(const Session& session) {
  std::vector<std::string> lines;
  const auto scored = [](const ArmFacts& arm) { return arm.quality.has_value(); };
  if (session.corpus && std::ranges::any_of(session.arms, scored))
    lines.push_back("Perplexity was scored on " + session.corpus->name +
                    ". That work is not counted in the energy or the time.");
  for (const Measurement& result : session.results_at(session.plan.levels().front())) {
    const Divergence& divergence = *result.comparison.divergence;
    if (!divergence.tokens) continue;
    const std::string line = fmt::format("KL divergence was scored on {} tokens ({}).",
                                         *divergence.tokens, name_of(divergence.method));
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  }
  for (std::string& sentence : explain_missing_quality(session))
    lines.push_back(std::move(sentence));
  return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

std::string session_headline(const Session& session) {
  if (session.plan.under_load())
    return load_sentence(session, session.plan.arms.size() > 1 ? 1 : 0);
  const NamedResults compared = compared_arms(session);
  if (compared.empty() && session.results.size() < 2) return "This session has nothing to compare.";
  if (compared.empty()) return session_verdict(session).headline;
  if (!session.sensor.present()) return speed_headline(session, compared);
  if (!session.best.empty()) return best_arm_headline(session, compared);
  return session_verdict(session).headline;
}

std::string completion_state(const Session& session) {
  if (!session.finished_utc) return "unfinished";
  if (session.status == SessionStatus::complete) return "complete";
  return session.status == SessionStatus::partial ? "partial" : "failed";
}

std::string metered_devices_text(const Session& session) {
  return session.sensor.present() ? metered_cards_text(session.sensor, "×") : "no energy sensor";
}

Markup verdict_tiles(const Session& session) {
  const Plan& plan = session.plan;
  Markup tiles;
  for (const Measurement& result : session.results_at(LoadLevel())) {
    if (!session.is_baseline(result)) tiles += arm_tile(session, result);
  }
  std::string work = dotted({fmt::format("batch {}", plan.batch_size),
                             fmt::format("{}-token prompt", plan.prompt_tokens)});
  if (plan.under_load()) tiles = load_tiles(session);
  if (plan.under_load() || session.prompts) work = workload_summary(session);
  const std::string subject =
      dotted({plan.model, metered_devices_text(session), engine_names(session), work});
  return html(R"({}<div class="tiles">{}</div>{})", paragraph(subject, "lead"), tiles,
              session_caveats(session));
}

Blocks results_table(const Session& session) {
  std::vector<Table> tables = arms_tables(session, Medium::page);
  if (!session.plan.lengths.empty())
    tables.front().notes.emplace_back(
        "Each figure is the cost of one more token, from outputs of several lengths.");
  if (std::ranges::any_of(session.results, &Measurement::is_saturated))
    tables.front().notes.emplace_back(kSaturatedRateNote);
  Blocks blocks = session.plan.under_load() ? load_charts(session) : side_by_side_chart(session);
  // The bars already show the chief figures of the tables of answers and of quality.
  const bool has_many = tables.size() > 2 && !session.plan.under_load();
  Blocks further;
  for (Table& table : tables)
    (has_many && &table != tables.data() ? further : blocks) += std::move(table);
  return std::move(blocks) + folded("Show the tables of answers and quality", std::move(further));
}

Blocks environment_blocks(const Session& session) {
  const Plan& plan = session.plan;
  const SensorInfo& sensor = session.sensor;
  const Stack stack = session.stack.value_or(Stack{.engine = plan.engine});
  const auto params_b = session.params_b();
  Table runs{table_columns(
      {"Arm"}, {"Repeat", "Tokens", "Seconds", "Joules", "Idle W", "Peak °C", "Samples/s"},
      {"Remarks"})};
  for (const Run& run : session.runs) runs.rows.push_back(run_cells(run));
  const Markup conditions =
      facts({{"Model",
              dotted({plan.model, params_b ? format_parameters(*params_b) + " parameters" : ""})},
             {"Arms", arms_in_detail(session)},
             {"Workload", replace_all(workload_summary(session), " x ", " × ")},
             {"Card or processor", devices_in_detail(sensor)},
             {"Sensor", dotted({energy_method(sensor), sensor.scope.value_or(""),
                                sensor.driver ? "driver " + *sensor.driver : ""})},
             {"Engine", dotted({engine_and_version(stack), stack.backend.value_or("")})},
             {"Software", software_versions_text(stack)},
             {"Order of the runs", fmt::format("{}, seed {}", arm_order(plan), plan.seed)},
             {"Temperature at the start",
              dotted({plan.thermal, plan.cooldown > 0
                                        ? fmt::format("cooldown up to {:g} s", plan.cooldown)
                                        : "no cooldown"})},
             {"Quality", quality_details(session)},
             {"System", session.host},
             {"Session", dotted({session.id, completion_state(session)})},
             {"Started", dotted({replace_all(session.started_utc.substr(0, 16), "T", " ") + " UTC",
                                 "ecocompute " + session.tool_version})}});
  const std::string summary = "Show " + format_count(runs.rows.size(), "run") + " in order";
  return conditions + folded(summary, std::move(runs));
}

}  // namespace ecocompute::page
