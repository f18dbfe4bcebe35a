#include "render/page/overview.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/session_terms.hpp"
#include "base/text.hpp"
#include "model/stack.hpp"
#include "render/numbers.hpp"
#include "render/page/result_charts.hpp"
#include "render/page/session_blocks.hpp"
#include "render/quality_table.hpp"
#include "render/table.hpp"
#include "render/text/session_change.hpp"

namespace ecocompute::page {
namespace {

constexpr std::size_t kMostWarnings = 30;

/// How many of the distinguishing_facts are always named if they differ.
constexpr std::size_t kChiefFacts = 3;

/// What people vary between sessions, with the chief facts first.
std::vector<std::string> distinguishing_facts(const Session& session) {
  const Plan& plan = session.plan;
  const std::string model = fs::path(plan.model).filename().string();
  const bool is_plain = !session.prompts && !plan.under_load();
  const char* other_work = session.prompts ? "own prompts" : "under load";
  return {model.empty() ? plan.model : model,
          metered_devices_text(session),
          is_plain ? fmt::format("batch {}", plan.batch_size) : other_work,
          engine_names(session),
          is_plain ? fmt::format("{} tokens", fmt::join(plan.output_lengths(), "/"))
                   : workload_summary(session),
          is_plain ? fmt::format("{}-token prompt", plan.prompt_tokens) : ""};
}

/// For each session the traits that tell it from the others. `shared` receives those that all have.
std::vector<std::string> distinct_names(const std::vector<SavedSession>& sessions,
                                        std::string& shared) {
  std::vector<std::vector<std::string>> traits;
  for (const SavedSession& saved : sessions) traits.push_back(distinguishing_facts(saved.session));
  std::size_t told_apart = 1;
  for (std::size_t i = 0; i < traits[0].size(); ++i) {
    std::set<std::vector<std::string>> so_far;
    for (const auto& each : traits)
      so_far.emplace(each.begin(), each.begin() + static_cast<long>(i) + 1);
    const bool is_needed = std::exchange(told_apart, so_far.size()) < so_far.size();
    if (std::ranges::all_of(traits, [&](auto& each) { return each[i] == traits[0][i]; })) {
      shared = dotted({shared, traits[0][i]});
    } else if (is_needed || i < kChiefFacts) {
      continue;
    }
    for (auto& each : traits) each[i].clear();
  }
  std::map<std::string, int> uses;
  for (const auto& each : traits) ++uses[dotted(each)];
  std::vector<std::string> names;
  for (std::size_t i = 0; i < sessions.size(); ++i) {
    const std::string name = dotted(traits[i]);
    names.push_back(uses[name] == 1 ? name
                                    : dotted({name, sessions[i].folder.filename().string()}));
  }
  return names;
}

std::string change_at_wall(const Measurement& result) {
  return format_change(result.wall->delta_percent, result.wall->confidence_interval);
}

NamedResults with_tone(NamedResults results, Tone tone) {
  std::erase_if(results,
                [&](const NamedResult& each) { return verdict_tone(*each.result) != tone; });
  return results;
}

Markup count_tile(const NamedResults& results, Tone tone, const char* name, const char* rule,
                  const std::string& remark = {}) {
  const NamedResults found = with_tone(results, tone);
  std::string text = rule;
  if (!found.empty() && tone != Tone::plain) {
    const auto size = [](const NamedResult& each) {
      return std::abs(each.result->wall->delta_percent.value_or(plotted_change(*each.result)));
    };
    const NamedResult& most = *std::ranges::max_element(found, {}, size);
    text = most.result->wall->delta_percent
               ? fmt::format("The largest change is that of {}: {} at the wall, n = {}.", most.name,
                             with_minus_signs(change_at_wall(*most.result)), most.result->n)
               : "The largest change is that of " + change_tip(most) + ".";
  }
  return tile(name, std::to_string(found.size()), fmt::format("of {}", results.size()),
              found.empty() ? Tone::plain : tone, remark + text);
}

Markup overview_caveats(const std::vector<SavedSession>& sessions) {
  std::vector<std::string> found;
  const auto add = [&](const char* what, const auto& holds) {
    const auto count = std::ranges::count_if(sessions, holds, &SavedSession::session);
    if (count > 0)
      found.push_back(fmt::format("{} of {} sessions {}.", count, sessions.size(), what));
  };
  add("did not complete", [](const Session& each) { return completion_state(each) != "complete"; });
  add("had no energy sensor", [](const Session& each) { return !each.sensor.present(); });
  add("ran synthetic weights", [](const Session& each) { return each.synthetic(); });
  add("are judged at the wall, but the chart shows the card alone",
      [](const Session& each) { return each.plan.host_watts.has_value(); });
  const auto warned = std::ranges::count_if(
      sessions, [](const SavedSession& saved) { return !saved.session.warnings.empty(); });
  return caveats(found, warned == 0 ? ""
                                    : format_count(static_cast<std::size_t>(warned), "session") +
                                          " gave warnings.");
}

/// The results of every arm but the baseline, arm by arm.
std::vector<const Measurement*> results_beside_baseline(const Session& session) {
  std::vector<const Measurement*> found;
  for (std::size_t arm = 1; arm < session.plan.arms.size(); ++arm) {
    for (const Measurement* result : session.results_for_arm(arm)) found.push_back(result);
  }
  return found;
}

/// The level of load at which the result was measured. It is empty for a fixed batch.
std::string level_in_words(const Measurement& result) {
  const LoadLevel level = load_level(result);
  return level.is_fixed_batch() ? "" : level_text(level);
}

std::string advice_in_words(const Session& session, const Measurement& result) {
  if (result.n == 0) return "no result";
  if (!result.comparison.delta_percent)
    return result.watts ? "could not keep up" : "energy not measured";
  if (result.is_withheld()) return "not trusted";
  const Decision decision = decide(session, result);
  if (session.plan.under_load()) return name_of(decision.verdict);
  if (!differs_only_in_precision(result)) {
    return fmt::format("{}; differs in {}", name_of(decision.verdict),
                       differences_text(session, result.arm));
  }
  if (decision.obstacle == Obstacle::ruins_quality) return "ruins the model";
  if (decision.obstacle == Obstacle::fails_quality_limit) return "fails on quality";
  if (decision.verdict == EnergyVerdict::uncertain) return "uncertain";
  const std::vector<std::string>& best = session.best;
  if (!best.empty() && best.front() == result.arm) return "use it";
  if (decision.allow_quant()) return best.empty() ? "saves" : "saves; use " + best.front();
  const Measurement& baseline = session.results.front();
  return decide(session, baseline).is_usable() ? "keep " + baseline.arm : name_of(decision.verdict);
}

}  // namespace

Overview::Overview(const std::vector<SavedSession>& sessions) : sessions_(sessions) {
  names_ = distinct_names(sessions, shared_);
  const bool one_meter = std::ranges::all_of(sessions, [&](const SavedSession& saved) {
    return metered_devices_text(saved.session) == metered_devices_text(sessions[0].session);
  });
  for (std::size_t i = 0; i < sessions.size(); ++i) {
    const Session& session = sessions[i].session;
    for (const Measurement* result : results_beside_baseline(session)) {
      if (!has_change(session, *result)) continue;
      const std::string level = level_in_words(*result);
      if (verdict_tone(*result) == Tone::saves && decide(session, *result).quality_fault)
        ++savings_ruled_out_;
      (measured_quantity(session) == Quantity::energy ? energy_ : time_)
          .push_back(
              {result, dotted({result->arm, level, names_[i]}),
               dotted({result->conditions.precision, one_meter ? "" : metered_devices_text(session),
                       level.empty() ? fmt::format("batch {}", session.plan.batch_size) : level}),
               result->arm});
    }
  }
}

Markup Overview::answer() const {
  std::string headline = time_.empty() ? "These sessions have nothing to compare."
                                       : "Speed was measured, but energy was not.";
  Markup more = paragraph(shared_, "lead");
  if (!energy_.empty()) {
    const auto savings = with_tone(energy_, Tone::saves).size();
    const bool quantizing =
        std::ranges::all_of(sessions_, compares_precisions, &SavedSession::session);
    headline =
        fmt::format("{} clearly saved energy in {} of {}.", quantizing ? "Quantizing" : "An arm",
                    savings, format_count(energy_.size(), "comparison"));
    if (with_tone(energy_, Tone::plain).size() == energy_.size()) {
      const auto is_single = [](const NamedResult& each) { return each.result->n == 1; };
      headline = std::ranges::all_of(energy_, is_single)
                     ? "No comparison is conclusive, because each has only one repeat."
                     : "No comparison is conclusive about energy.";
    }
    const std::string ruled_out =
        savings_ruled_out_ == 0
            ? ""
            : fmt::format("Of these, {} {} too much quality to be used. ", savings_ruled_out_,
                          savings_ruled_out_ == 1 ? "loses" : "lose");
    more +=
        html(R"(<div class="tiles">{}{}{}</div>)",
             count_tile(energy_, Tone::saves, "Less energy",
                        "No confidence interval lies wholly below zero.", ruled_out),
             count_tile(energy_, Tone::costs, "More energy",
                        "No confidence interval lies wholly above zero."),
             count_tile(
                 energy_, Tone::plain, "Not conclusive",
                 "A result is not conclusive if its confidence interval includes zero, if it comes "
                 "from a single repeat, or if its readings are not trusted."));
  }
  more += overview_caveats(sessions_);
  return answer_block(format_count(sessions_.size(), "session"), headline, more);
}

Blocks Overview::all_results() const {
  Table table{table_columns({"Session", "Arm"},
                            {"n", "J/token", "Tokens/s", "Energy change", "Per answer",
                             "At the wall", "Perplexity", "KL divergence"},
                            {"Verdict"})};
  for (std::size_t i = 0; i < sessions_.size(); ++i) {
    const Session& session = sessions_[i].session;
    const std::string state = completion_state(session);
    for (const Measurement* each : results_beside_baseline(session)) {
      const Measurement& result = *each;
      const Comparison& comparison = result.comparison;
      table.rows.push_back(
          {dotted({names_[i], level_in_words(result), state == "complete" ? "" : state,
                   session.synthetic() ? "synthetic" : ""}),
           result.arm, std::to_string(result.n), format_figure(result.joules_per_token),
           format_figure(result.tokens_per_s),
           format_change(comparison.delta_percent, comparison.confidence_interval),
           format_change(result.answers->delta_percent, result.answers->confidence_interval),
           change_at_wall(result), format_percent(comparison.perplexity_delta_percent),
           divergence_cell(*comparison.divergence), advice_in_words(session, result)});
    }
  }
  const std::string summary = "Show " + format_count(table.rows.size(), "result") + " as a table";
  return folded(summary, std::move(table));
}

Blocks Overview::changes() const {
  return section("change", "Results",
                 "Each arm is compared only with the baseline of its own session.",
                 interval_chart(energy_, Quantity::energy, "the baseline") +
                     interval_chart(time_, Quantity::time, "the baseline") + all_results());
}

Blocks Overview::environments() const {
  std::map<std::vector<std::string>, int> counts;
  for (const auto& [folder, session] : sessions_) {
    const std::string versions =
        session.stack ? format_versions(stack_versions(*session.stack)) : "";
    ++counts[{metered_devices_text(session), energy_method(session.sensor),
              session.sensor.driver.value_or(""), engine_name(session),
              replace_all(versions, ",", ", "), session.plan.thermal}];
  }
  Table table{table_columns(
      {"Card or processor", "Sensor", "Driver", "Engine", "Software", "Start"}, {"Sessions"})};
  for (const auto& [cells, count] : counts)
    table.rows.emplace_back(cells).push_back(std::to_string(count));
  return table;
}

Blocks Overview::warnings() const {
  std::map<std::string, std::vector<std::size_t>> sessions_by_warning;
  for (std::size_t i = 0; i < sessions_.size(); ++i) {
    for (const std::string& text : sessions_[i].session.warnings)
      sessions_by_warning[text].push_back(i);
  }
  std::vector<std::pair<std::string, std::vector<std::size_t>>> ranked(sessions_by_warning.begin(),
                                                                       sessions_by_warning.end());
  std::ranges::stable_sort(ranked, std::greater(), [](auto& each) { return each.second.size(); });
  std::vector<std::string> lines;
  for (const auto& [text, where] :
       std::span(ranked).first(std::min(ranked.size(), kMostWarnings))) {
    lines.push_back(
        fmt::format("{} ({})", text,
                    where.size() == 1 ? names_[where[0]] : format_count(where.size(), "session")));
  }
  if (ranked.size() > lines.size()) {
    lines.push_back(
        fmt::format("{} more are in the sessions' own pages.", ranked.size() - lines.size()));
  }
  return section("warnings", "Warnings", {}, bullets(lines));
}

std::optional<PlanChange> find_plan_change(const std::vector<SavedSession>& sessions) {
  if (sessions.size() != 2) return std::nullopt;
  const bool in_order = sessions[0].session.started_utc <= sessions[1].session.started_utc;
  const SavedSession& before = sessions[in_order ? 0 : 1];
  const SavedSession& after = sessions[in_order ? 1 : 0];
  auto change = change_within_plan(before.session, after.session);
  if (!change) return std::nullopt;
  const auto name = [&](const fs::path& folder) {
    const bool alike = before.folder.filename() == after.folder.filename();
    return (alike ? folder.parent_path().filename() / folder.filename() : folder.filename())
        .string();
  };
  return PlanChange{std::move(*change), name(before.folder), name(after.folder)};
}

Blocks change_blocks(const PlanChange& compared) {
  const auto& [change, before, after] = compared;
  // Each arm is charted as a measurement whose baseline is the same arm in the earlier session.
  std::vector<Measurement> changes(change.arms.size());
  NamedResults named;
  for (const ArmChange& arm : change.arms) {
    if (!arm.change_percent) continue;
    Measurement& result = changes[named.size()];
    result = {.n = std::min(arm.n_before, arm.n_after),
              .comparison = {.delta_percent = arm.change_percent,
                             .confidence_interval = arm.confidence_interval},
              .source = {.origin = Origin::measured}};
    if (arm.withheld) result.add_flag(kWithheld);
    if (change.per_answer) result.answers.edit();
    named.push_back({&result, arm.name(), arm.arm, arm.arm});
  }
  const Quantity quantity = change.in_joules ? Quantity::energy : Quantity::time;
  Blocks figures = interval_chart(named, quantity, before);
  for (Table& table : change_tables(change)) figures += std::move(table);
  return answer_block(fmt::format("from {} to {}", before, after), change_headline(change),
                      bullets(change_remarks(change))) +
         section("before-and-after", "Before and after",
                 "Each arm of the later session is compared with the same arm in the earlier one.",
                 std::move(figures));
}

}  // namespace ecocompute::page
