#include "render/session_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "render/arms_table.hpp"
#include "render/verdict_text.hpp"
#include "report/session_terms.hpp"

namespace ecocompute {
namespace {

std::string session_heading(const Session& session) {
  const Plan& plan = session.plan;
  std::string engine = engine_names(session);
  if (session.stack && session.stack->backend) engine += " (" + *session.stack->backend + ")";
  const std::string meter = session.sensor.present()
                                ? cards_of(session.sensor) + ", " + energy_method(session.sensor)
                                : "no energy sensor";
  return fmt::format("{} on {}; {}\n{}\n", one_line(plan.model), one_line(engine), one_line(meter),
                     one_line(workload_summary(session)));
}

void add_footnotes(const Session& session, std::vector<std::string>& notes) {
  if (session.synthetic())
    notes.emplace_back("The weights are synthetic: random, in a real model's shape.");
  std::map<std::string, std::vector<std::string>> unscored;
  for (const ArmFacts& facts : session.arms) {
    if (!facts.quality)
      unscored[facts.quality_missing.value_or("no run succeeded")].push_back(facts.arm);
  }
  for (const auto& [reason, arms] : unscored) {
    notes.push_back(
        fmt::format("Quality was not measured for {}: {}.", fmt::join(arms, ", "), reason));
  }
  if (!session.plan.lengths.empty()) {
    notes.emplace_back("Figures are slopes over the output lengths. This is not an MLPerf result.");
  }
  const auto failed = std::ranges::count(session.runs, false, &Run::ok);
  if (failed > 0) {
    notes.push_back(fmt::format("{} of {} runs failed; --resume redoes their repeats.", failed,
                                session.runs.size()));
  }
}

}  // namespace

std::string session_text(const Session& session) {
  Table table = arms_table(session, Medium::terminal);
  add_footnotes(session, table.notes);
  std::string text = fmt::format("{}\n{}\n", session_heading(session), table_as_text(table));
  for (const std::string& sentence : verdict_sentences(session)) text += sentence + "\n";
  return printable(text);
}

}  // namespace ecocompute
