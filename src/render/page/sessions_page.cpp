#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/session_terms.hpp"
#include "base/error.hpp"
#include "catalog/engine.hpp"
#include "evidence/bundled_tables.hpp"
#include "evidence/evidence.hpp"
#include "evidence/result_store.hpp"
#include "formats/import/imported_rows.hpp"
#include "formats/redaction.hpp"
#include "formats/session_file.hpp"
#include "render/missing_cells.hpp"
#include "render/numbers.hpp"
#include "render/page/layout.hpp"
#include "render/page/overview.hpp"
#include "render/page/page.hpp"
#include "render/page/result_charts.hpp"
#include "render/page/session_blocks.hpp"
#include "render/page/size_chart.hpp"
#include "render/page/sources.hpp"
#include "render/page/trace_chart.hpp"
#include "render/page/tradeoff_charts.hpp"

namespace ecocompute::page {
namespace {

constexpr std::size_t kMostSessionsInFull = 12;
constexpr std::size_t kMostTraces = 24;
constexpr std::size_t kMostPublishedLines = 8;

Evidence evidence_for_page(const std::vector<Measurement>& rows, const fs::path& store,
                           const Env& env) {
  try {
    return with_bundled(rows, store);
  } catch (const Error& error) {
    env.warn("The page leaves out your earlier results: " + error.describe());
    return with_bundled(rows);
  }
}

/// The sections that set these sessions among the user's earlier results and the published ones.
struct Context {
  Blocks charts;
  Blocks sources;
};

/// Where no energy was measured: what others found for the same precisions.
Context published_context(const std::vector<SavedSession>& sessions) {
  std::set<std::pair<std::string, std::string>> arms;
  for (const auto& [folder, session] : sessions) {
    const std::string engine = engine_named(engine_name(session)).name;
    for (const Arm& arm : session.plan.arms)
      arms.emplace(engine, engine_named(engine).resolve(arm.precision).name);
  }
  std::vector<const Measurement*> rows;
  NamedResults comparisons;
  for (const Measurement& row : bundled_comparisons()) {
    if (row.has_flag(kSuperseded) ||
        !arms.contains({row.conditions.engine, row.conditions.precision}))
      continue;
    rows.push_back(&row);
    comparisons.push_back(named_by_conditions(row));
  }
  const auto chart = rows.size() <= kMostPublishedLines ? interval_chart : spread_chart;
  return {section("others", "What others measured",
                  "These are published results for the same engine and formats, from other "
                  "machines and models. They are no estimate for yours.",
                  chart(comparisons, Quantity::energy, "16 bits")),
          sources_section(rows)};
}

/// The sessions' results that belong on a chart of energy against model size.
std::vector<Measurement> size_chart_rows(const std::vector<SavedSession>& sessions) {
  std::vector<Measurement> rows;
  for (const auto& [folder, session] : sessions) {
    for (Measurement& row : complete_measurements(session)) {
      if (row.compares_energy() && row.conditions.window != kLoadWindow && !row.is_of_own_prompts())
        rows.push_back(std::move(row));
    }
  }
  return rows;
}

std::set<std::string> session_ids_in(const std::vector<Measurement>& rows) {
  std::set<std::string> ids;
  for (const Measurement& row : rows) ids.insert(row.session_id);
  return ids;
}

Context evidence_context(const std::vector<SavedSession>& sessions, bool use_store,
                         const Env& env) {
  const std::vector<Measurement> rows = size_chart_rows(sessions);
  // The published results are of fixed batches, so they give no context to other workloads.
  const auto is_unlike = [](const SavedSession& each) {
    return each.session.plan.under_load() || each.session.prompts;
  };
  if (std::ranges::all_of(sessions, is_unlike)) return {};
  // Where nothing was compared, others' results would be the first chart, and pass for the user's.
  const auto has_comparison = [](const SavedSession& each) {
    return std::ranges::any_of(each.session.results, [&](const Measurement& result) {
      return result.n > 0 && !each.session.is_baseline(result);
    });
  };
  if (std::ranges::none_of(sessions, has_comparison)) return {};
  if (rows.empty()) return published_context(sessions);
  const Evidence evidence =
      use_store ? evidence_for_page(rows, env.store_path(), env) : with_bundled(rows);
  const EvidenceIndex index(evidence);
  SizeSection sizes = sessions_size_section(index, session_ids_in(rows));
  return {std::move(sizes.blocks), sources_section(sizes.shown)};
}

Blocks one_session(const SavedSession& saved, const Markup& missing, const Context& context,
                   const Env& env) {
  const auto& [folder, session] = saved;
  const std::string state = completion_state(session);
  Blocks body = answer_block(
      dotted({"measured " + session.started_utc.substr(0, 10), state == "complete" ? "" : state}),
      session_headline(session), verdict_tiles(session));
  body += missing;
  const std::string& baseline = session.plan.baseline().label;
  Chart changes = interval_chart(compared_arms(session), measured_quantity(session), baseline);
  if (session.plan.host_watts)
    changes.caption = "This chart shows the card alone. The table has the change at the wall.";
  body += section(
      "change", "Results",
      fmt::format("Each arm is compared with the run of {} in the same repeat. The confidence "
                  "intervals cover the noise within this session, but not that of another day or "
                  "machine.",
                  baseline),
      std::move(changes) + results_table(session));
  body += tradeoff_section(session);
  body += context.charts;
  body += section("traces", "Power during a run",
                  "Only the energy within the shaded window is counted. Idle power is not "
                  "subtracted from it.",
                  trace_charts(folder, session, kMostTraces, env));
  body += section("environment", "How it was measured", {}, environment_blocks(session));
  body += section("warnings", "Warnings", {}, bullets(session.warnings));
  return std::move(body) + context.sources;
}

Blocks each_in_full(const std::vector<SavedSession>& sessions, const Overview& overview,
                    const Env& env) {
  if (sessions.size() > kMostSessionsInFull) {
    return paragraph("Each session's traces and runs are in the report.html of its own folder.");
  }
  Blocks all;
  for (std::size_t i = 0; i < sessions.size(); ++i) {
    const auto& [folder, session] = sessions[i];
    all += folded(overview.names()[i] + ": " + session_headline(session),
                  verdict_tiles(session) + results_table(session) +
                      trace_charts(folder, session, session.plan.arms.size(), env) +
                      environment_blocks(session));
  }
  return all;
}

Blocks several_sessions(const std::vector<SavedSession>& sessions, const Markup& missing,
                        const Context& context, const Env& env) {
  const Overview overview(sessions);
  // For two sessions of one plan, lead with the change between them. A count of savings would
  // praise an arm that still saves energy but has got worse.
  const auto change = find_plan_change(sessions);
  Blocks body = change ? change_blocks(*change) : overview.answer();
  body += missing;
  body += overview.changes();
  body += tradeoff_section(overview.energy(), "the baseline");
  body += context.charts;
  body += section("environment", "Sessions", {},
                  overview.environments() + each_in_full(sessions, overview, env));
  body += overview.warnings();
  return std::move(body) + context.sources;
}

}  // namespace

std::vector<SavedSession> read_sessions(const std::vector<fs::path>& paths) {
  std::vector<SavedSession> sessions;
  std::set<std::string> seen;
  for (const fs::path& path : paths) {
    Session session = read_session(path);
    std::string identity = dotted({session.id, session.plan.model});
    for (const Measurement& result : session.results) {
      identity +=
          fmt::format(" {} {} {}", result.tokens_per_s.value_or(0), result.watts.value_or(0),
                      result.comparison.delta_percent.value_or(0));
    }
    if (!seen.insert(identity).second) continue;
    const fs::path folder = fs::is_directory(path) ? path : fs::absolute(path).parent_path();
    sessions.push_back({fs::canonical(folder), shareable_session(std::move(session))});
  }
  return sessions;
}

std::vector<Crossover> sessions_crossovers(const std::vector<SavedSession>& sessions,
                                           const Env& env) {
  const std::vector<Measurement> rows = size_chart_rows(sessions);
  if (rows.empty()) return {};
  const Evidence evidence = evidence_for_page(rows, env.store_path(), env);
  return charted_crossovers(EvidenceIndex(evidence), session_ids_in(rows));
}

Page sessions_page(const std::vector<SavedSession>& sessions, const Env& env,
                   const SessionsPageOptions& options) {
  if (sessions.empty()) throw invalid_input("there is no session to show");
  const Context context = evidence_context(sessions, options.use_store, env);
  const Markup missing = caveats(missing_cells_sentences(options.missing), "");
  const Session& first = sessions[0].session;
  Page page = sessions.size() > 1
                  ? Page{format_count(sessions.size(), "session") + " · ecocompute",
                         several_sessions(sessions, missing, context, env)}
                  : Page{dotted({first.plan.model, metered_devices_text(first), "ecocompute"}),
                         one_session(sessions[0], missing, context, env)};
  page.body.colour_arms();
  return page;
}

}  // namespace ecocompute::page
