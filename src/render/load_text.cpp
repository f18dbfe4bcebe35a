#include "render/load_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "render/numbers.hpp"
#include "render/wall_text.hpp"
#include "stats/decision.hpp"
#include "stats/differences.hpp"

namespace ecocompute {
namespace {

enum class AtLevel { saves, costs, too_close, one_pair, withheld, no_pair };

AtLevel standing_of(const Measurement& result) {
  if (!result.comparison.delta_percent) return AtLevel::no_pair;
  if (result.is_withheld()) return AtLevel::withheld;
  if (!result.comparison.confidence_interval) return AtLevel::one_pair;
  const EnergyVerdict verdict = decide(result).card_verdict;
  if (verdict == EnergyVerdict::uncertain) return AtLevel::too_close;
  return verdict == EnergyVerdict::saves ? AtLevel::saves : AtLevel::costs;
}

/// Names the levels of load in one sentence. Only the first gets its unit: "16 requests a second",
/// and then "24".
class LevelNames {
 public:
  std::string operator()(const LoadLevel& level) {
    if (std::exchange(named_, true)) return fmt::to_string(level.amount());
    return level.rate ? level_text(level)
                      : fmt::format("{} request{} at once", level.amount(),
                                    level.concurrency == 1 ? "" : "s");
  }

 private:
  bool named_ = false;
};

/// The range of the percentages: "12 to 31%", or "4%" if both ends round alike.
std::string sizes_text(const std::vector<double>& percents) {
  const auto size = [](double value) { return format_points(value, Rounding::sentence); };
  const auto [least, most] = std::ranges::minmax(percents);
  return (size(least) == size(most) ? size(least) : size(least) + " to " + size(most)) + "%";
}

/// A clause for each stretch of levels with one verdict.
std::vector<std::string> energy_clauses(const Session& session, std::size_t arm, LevelNames& name) {
  const auto results = session.results_for_arm(arm);
  std::vector<std::string> clauses;
  for (std::size_t first = 0, end = 0; first < results.size(); first = end) {
    const AtLevel standing = standing_of(*results[first]);
    std::vector<double> percents;
    for (; end < results.size() && standing_of(*results[end]) == standing; ++end) {
      percents.push_back(std::abs(results[end]->comparison.delta_percent.value_or(0)));
    }
    if (standing == AtLevel::no_pair) continue;
    const std::string last = name(load_level(*results[end - 1]));
    const std::string where =
        end - first == 1 ? "at " + last
        : first == 0     ? "up to " + last
                         : fmt::format("from {} to {}", load_level(*results[first]).amount(), last);
    const std::string what = standing == AtLevel::saves ? "saves " + sizes_text(percents)
                             : standing == AtLevel::costs
                                 ? "costs " + sizes_text(percents) + " more"
                             : standing == AtLevel::withheld ? "has no verdict"
                                                             : "is too close to call";
    std::vector<std::string> changes;
    for (std::size_t i = first; i < end; ++i)
      changes.push_back(format_percent(results[i]->comparison.delta_percent, Rounding::sentence));
    clauses.push_back(standing == AtLevel::one_pair
                          ? fmt::format("changes energy by {} {}", fmt::join(changes, ", "), where)
                          : what + " " + where);
  }
  return clauses;
}

/// The highest load that the arm served, beside the baseline's. Unless it is `needed`, the clause
/// is empty where the plan has no latency limits and both arms kept up with every level.
std::string capacity_clause(const Session& session, std::size_t arm, bool needed,
                            LevelNames& name) {
  const auto& own = session.capacity[arm].level;
  const auto& base = session.capacity[0].level;
  const LoadLevel highest = session.plan.levels().back();
  const bool limited = session.plan.has_limits();
  if (!needed && !limited && own == highest && base == highest) return {};
  const char* verb = limited ? "holds" : "keeps up with";
  std::string clause = own ? (limited ? "holds your limits to " : "keeps up with ") + name(*own)
                       : limited ? "holds your limits at no level"
                                 : "keeps up with no level";
  const std::string& baseline = session.plan.baseline().label;
  if (own == base && own == highest) clause += ", the highest measured";
  if (session.capacity[arm].doubt || session.capacity[0].doubt) clause += " (on figures in doubt)";
  if (arm == 0) return clause;
  if (own == base)
    return fmt::format("{}, {} {}{}", clause, own ? "as" : "like", baseline, own ? " does" : "");
  return fmt::format("{} where {} {} {}", clause, baseline, verb, base ? name(*base) : "none");
}

std::string quality_caveat(const Session& session, const Measurement& result) {
  const auto& quality = result.comparison.perplexity_delta_percent;
  const auto fault = decide(session, result).quality_fault;

  return (quality ? " Its perplexity is " + format_percent(quality) + "." : "") +
         (fault ? " But " + *fault + "." : "");
}

/// What to try if the arm could not keep up with even the lowest load; otherwise empty.
std::string saturation_remedy(const Session& session, std::size_t arm) {
  const Measurement& lowest = session.results[arm];
  if (!lowest.is_saturated()) return "";
  const double request_s = lowest.serving->tpot_ms.value_or(Percentiles()).p50 *
                           lowest.serving->mean_output_tokens.value_or(0) / 1e3;
  if (request_s < session.plan.duration) return " Measure lower rates.";
  return fmt::format(
      " A request takes about {:.2g} s, longer than the window, so the server may only have been "
      "filling. Raise --duration, or lower the rates or --tokens.",
      request_s);
}

}  // namespace

std::string load_sentence(const Session& session, std::size_t arm) {
  const std::string& label = session.plan.arms[arm].label;
  const auto ran = [](const Measurement* result) { return result->serving->requests > 0; };
  if (std::ranges::none_of(session.results_for_arm(arm), ran)) return label + " has no result.";
  LevelNames name;
  std::vector<std::string> clauses;
  if (arm > 0) clauses = energy_clauses(session, arm, name);
  if (auto capacity = capacity_clause(session, arm, clauses.empty(), name); !capacity.empty())
    clauses.push_back(std::move(capacity));
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return fmt::format("{} {}.", label, fmt::join(clauses, ", "));
}

std::string load_caveats(const Session& session, std::size_t arm) {
  std::string text;
  bool single = false;
  for (const LoadLevel& level : session.plan.levels()) {
    const Measurement& result = session.results_at(level)[arm];
    single |= result.n == 1 && result.compares_energy();
    if (result.is_withheld())
      text += fmt::format(" No verdict with {}: {}.", level_text(level), result.withheld);
    if (arm == 0 || result.is_withheld()) continue;
    const std::string host =
        wall_sentence(result.wall, decide(result).verdict, session.plan.host_watts) +
        break_even_sentence(session, result);
    if (!host.empty()) text += fmt::format(" With {}:{}", level_text(level), host);
  }
  text += saturation_remedy(session, arm);
  if (!session.sensor.present()) text += " Energy was not measured.";
  if (arm == 0) return text;
  if (single) text += " One pair decides nothing; use --repeats 2 or more.";
  const Measurement& result = session.results[arm];
  text += quality_caveat(session, result);
  if (differs_only_in_precision(session, arm)) return text;
  return text + fmt::format(" It differs from {} in {}, so this is no advice on quantizing.",
                            session.plan.baseline().label, differences_text(session, result.arm));
}

std::string load_remarks(const Measurement& result) {
  std::vector<std::string> remarks;
  if (result.is_saturated()) remarks.emplace_back("saturated");
  if (result.serving->meets_limits == false) remarks.emplace_back("misses limits");
  for (const auto& [count, what] : {std::pair{result.serving->unfinished, "unfinished"},
                                    {result.serving->failed, "failed"},
                                    {result.serving->too_long, "too long"}}) {
    if (count > 0) remarks.push_back(fmt::format("{} {}", count, what));
  }
  if (result.is_withheld()) remarks.emplace_back("withheld");
  return fmt::to_string(fmt::join(remarks, ", "));
}

}  // namespace ecocompute
