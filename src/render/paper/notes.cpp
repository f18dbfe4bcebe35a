#include "render/paper/notes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/arm_differences.hpp"
#include "analysis/decision.hpp"
#include "analysis/missing_results.hpp"
#include "base/text.hpp"
#include "catalog/precision.hpp"
#include "model/doubt.hpp"
#include "render/numbers.hpp"
#include "render/saturation_note.hpp"

namespace ecocompute {
namespace {

using Caveats = std::vector<std::string>;

/// "a" to "z", and then "aa".
std::string note_letter(std::size_t index) {
  constexpr std::size_t kLetters = 26;
  const std::string last(1, static_cast<char>('a' + (index % kLetters)));
  return index < kLetters ? last : note_letter((index / kLetters) - 1) + last;
}

void add_serving_caveats(const Measurement& result, bool with_figures, Caveats& caveats) {
  const Serving& serving = *result.serving;
  if (result.is_saturated())
    caveats.push_back(
        fmt::format("The server was saturated, so no change in energy is given at this load. {}",
                    kSaturatedRateNote));
  if (serving.meets_limits == false) caveats.emplace_back("The latency limits were missed.");
  std::vector<std::string> fates;
  for (const auto& [count, fate] : {std::pair{serving.failed, "failed"},
                                    {serving.unfinished, "did not finish"},
                                    {serving.too_long, "exceeded the context"}}) {
    if (count > 0)
      fates.push_back(fmt::format("{} {}", with_figures ? std::to_string(count) : "some", fate));
  }
  if (!fates.empty())
    caveats.push_back(fmt::format("Of the requests, {}.", joined_with_and(fates)));
}

void add_comparison_caveats(const PaperRow& row, bool with_figures, Caveats& caveats) {
  const Session& session = *row.session;
  const Measurement& result = *row.result;
  if (result.disturbed) caveats.emplace_back("An outlying run or a drift disturbed the repeats.");
  if (!differs_only_in_precision(result)) {
    caveats.push_back(fmt::format(
        "The change is not that of the format alone: {} differs from {} in {}.", result.arm,
        session.plan.baseline().label, differences_text(session, result.arm)));
  }
  if (const auto fault = decide(session, result).quality_fault) {
    caveats.push_back(with_figures ? fmt::format("{} is ruled out, since {}.", result.arm, *fault)
                                   : "The format is ruled out for its loss of quality.");
  }
}

/// The caveats of many sessions leave their figures out, so that rows can share them.
Caveats row_caveats(const PaperRow& row, bool is_only_session, bool all_side_by_side) {
  const Measurement& result = *row.result;
  Caveats caveats;
  if (const auto missing = why_no_figures(*row.session, result))
    return {fmt::format("{} has no result, because {}.", result.arm, missing->cause)};
  const bool stands_for_pair = !row.is_baseline() || row.session->plan.arms.size() == 1;
  if (!is_only_session && stands_for_pair && !is_complete_session(*row.session))
    caveats.emplace_back("The session did not complete.");
  if (result.is_withheld() && stands_for_pair) {
    caveats.push_back(
        fmt::format("{} is in doubt, so no conclusion is drawn: {}.", result.arm, result.withheld));
  }
  add_serving_caveats(result, is_only_session, caveats);
  if (!row.is_baseline()) add_comparison_caveats(row, is_only_session, caveats);
  if (const double cut = result.answers->cut_percent.value_or(0); cut > 0) {
    caveats.push_back(fmt::format(
        "{} of the answers reached the cap on their length.",
        is_only_session ? std::to_string(std::lround(cut * result.answers->n / 100)) : "Some"));
  }
  if (is_only_session) return caveats;
  if (stands_for_pair && row.session->synthetic()) caveats.emplace_back("The weights were random.");
  if (stands_for_pair && row.session->side_by_side && !all_side_by_side)
    caveats.emplace_back("Other measurements ran on the machine at the same time.");
  for (std::string& caveat : quality_caveats(row)) caveats.push_back(std::move(caveat));
  return caveats;
}

}  // namespace

std::vector<std::string> quality_caveats(const PaperRow& row) {
  const Comparison& comparison = row.result->comparison;
  if (!comparison.divergence && !comparison.perplexity_delta_percent) return {};
  Caveats caveats;
  if (comparison.divergence->method == DivergenceMethod::top_k) {
    caveats.push_back(fmt::format(
        "The KL divergence of {} is from the likeliest tokens alone (top_k), which understates it.",
        row.result->arm));
  }
  if (row.result->has_flag(kSuspectPerplexity))
    caveats.emplace_back("Quality was scored on too short a text to be reliable.");
  const Arm& baseline = row.session->plan.baseline();
  if (const Precision precision = baseline.precision;
      precision.bits && !precision.is_unquantized()) {
    caveats.push_back(fmt::format(
        "The baseline {} is quantized too, so the loss of quality is not that against 16 bits.",
        baseline.label));
  }
  return caveats;
}

RowNotes row_notes(const PaperRows& paper) {
  RowNotes notes;
  std::map<std::string, std::size_t> numbers;
  // The paragraph on the methods says what holds for every row.
  const bool all_side_by_side = std::ranges::all_of(paper.sessions, &Session::side_by_side);
  for (const PaperRow& row : paper.rows) {
    std::set<std::size_t> own;
    for (const std::string& caveat :
         row_caveats(row, paper.sessions.size() == 1, all_side_by_side)) {
      const auto [entry, is_new] = numbers.try_emplace(caveat, numbers.size());
      if (is_new)
        notes.sentences.push_back(fmt::format("({})\u00A0{}", note_letter(entry->second), caveat));
      own.insert(entry->second);
    }
    std::vector<std::string> letters;
    for (const std::size_t number : own) letters.push_back(note_letter(number));
    notes.marks.push_back(fmt::to_string(fmt::join(letters, ",")));
  }
  return notes;
}

}  // namespace ecocompute
