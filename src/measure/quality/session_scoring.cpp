#include "measure/quality/session_scoring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/quality.hpp"
#include "base/error.hpp"
#include "catalog/model.hpp"
#include "engine/server/server_identity.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kBaselineArm = 0;

/// A server may not count its weights, and then only the size in the model's name tells. A name may
/// round that, but not by a quarter.
bool runs_another_model(const Session& session, const std::string& arm) {
  if (session.has_own_model(arm)) return true;
  const auto named_b = [&](const ArmFacts& facts) -> std::optional<double> {
    const auto name = facts.settings.find(kServedModelSetting);
    if (facts.params_b || name == facts.settings.end()) return facts.params_b;
    return model_named(name->second).params_b;
  };
  const auto own = named_b(session.arm_facts(arm));
  const auto baseline = named_b(session.arms.front());
  return own && baseline && std::abs(std::log(*own / *baseline)) > std::log(1.25);
}

/// Runs `work`, and returns the fault of an engine that ended it, if one did.
std::optional<std::string> engine_fault_in(const std::function<void()>& work, const Env& env) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    // A scheduler's signal may have reached the engine first.
    env.throw_if_stopped();
    return error.describe();
  }
}

}  // namespace

SessionScoring::SessionScoring(Session& session, const ScoringTexts& texts, const Env& env)
    : session_(session), texts_(texts), env_(env), states_(session.arms.size()) {
  for (std::size_t arm = 0; arm < states_.size(); ++arm) {
    facts(arm).divergence_missing.reset();
    if (const auto reason = facts(arm).quality_missing) {
      give_up(arm, *reason);
    } else if (arm != kBaselineArm && !facts(arm).divergence && texts.window != kQualityWindow) {
      facts(arm).divergence_missing = fmt::format("it needs passages of {} tokens", kQualityWindow);
    }
  }
  settle();
}

bool SessionScoring::has_no_way(std::size_t arm) const {
  return !has(arm, Way::exact) && !has(arm, Way::echo) && !has(arm, Way::prefixes);
}

bool SessionScoring::has_run(std::size_t arm) const {
  return std::ranges::any_of(session_.runs,
                             [&](const Run& run) { return run.ok() && run.arm == facts(arm).arm; });
}

bool SessionScoring::needs_perplexity(std::size_t arm) const {
  return !facts(arm).quality && !facts(arm).quality_missing;
}

bool SessionScoring::needs_divergence(std::size_t arm) const {
  return arm != kBaselineArm && !facts(arm).divergence && !facts(arm).divergence_missing;
}

std::optional<SessionScoring::Way> SessionScoring::way_for(std::size_t arm) const {
  for (const Way way : {Way::exact, Way::echo, Way::prefixes}) {
    if (has(arm, way) && has(kBaselineArm, way)) return way;
  }
  return std::nullopt;
}

bool SessionScoring::needs_reading(std::size_t arm, Way way) const {
  if (states_[arm].readings.contains(way)) return false;
  if (arm != kBaselineArm) return needs_divergence(arm) && way_for(arm) == way;
  if (way == Way::exact && baseline_) return false;
  for (std::size_t other = 0; other < states_.size(); ++other) {
    if (needs_divergence(other) && way_for(other) == way) return true;
  }
  return false;
}

bool SessionScoring::can_score_exactly_now(std::size_t arm) const {
  if (!has(arm, Way::exact)) return false;
  if (!needs_reading(arm, Way::exact)) return needs_perplexity(arm);
  // One pass gives both figures, so an arm waits for the baseline. But once its repeat has ended,
  // that repeat's reports need its perplexity.
  return arm == kBaselineArm || baseline_ || (catching_up_ && needs_perplexity(arm));
}

bool SessionScoring::awaits(std::size_t arm) const {
  return needs_perplexity(arm) || needs_reading(arm, Way::exact) || needs_reading(arm, Way::echo) ||
         needs_reading(arm, Way::prefixes);
}

void SessionScoring::score(std::size_t arm, Runner& runner) {
  attempt(arm, [&] {
    find_ways(arm, runner);
    settle();
    // Divergence has no use for windows of another length, so the engine scores those by itself.
    if (needs_perplexity(arm) && (!has(arm, Way::exact) || texts_.window != kQualityWindow))
      facts(arm).quality = runner.score(texts_.texts.front(), texts_.window);
    if (ExactScorer* model = runner.exact_scorer(); model != nullptr && can_score_exactly_now(arm))
      score_exactly(arm, *model);
    const bool echo_gives_perplexity =
        !has(arm, Way::exact) && has(arm, Way::echo) && needs_perplexity(arm);
    if (echo_gives_perplexity || needs_reading(arm, Way::echo))
      read_server(arm, Way::echo, *runner.top_token_scorer());
    if (needs_reading(arm, Way::prefixes))
      read_server(arm, Way::prefixes, *runner.top_token_scorer());
    if (!has(arm, Way::exact) && needs_perplexity(arm)) {
      facts(arm).quality_missing = states_[arm].readings.contains(Way::prefixes)
                                       ? "its server shows only the tokens that it would generate"
                                       : "the engine cannot score text";
    }
  });
  settle();
}

void SessionScoring::find_ways(std::size_t arm, Runner& runner) {
  ArmState& state = states_[arm];
  if (runner.top_token_scorer() == nullptr) state.lacks.insert({Way::echo, Way::prefixes});
  if (!has(arm, Way::exact) || state.file || runner.exact_scorer() != nullptr) return;
  state.file = runner.file_scorer();
  if (!state.file) state.lacks.insert(Way::exact);
}

void SessionScoring::score_exactly(std::size_t arm, ExactScorer& model) {
  ArmFacts& own = facts(arm);
  TextWindows text = cut_into_windows(model, texts_);
  const bool compares = needs_reading(arm, Way::exact);
  if (compares && arm == kBaselineArm) {
    BaselinePredictions predictions{std::move(text)};
    own.quality = score_as_baseline(model, predictions, progress(arm));
    baseline_ = std::move(predictions);
  } else if (compares && baseline_ && baseline_->text == text) {
    own.quality = score_against(model, *baseline_, own.divergence, progress(arm));
    if (!own.divergence) own.divergence_missing = "the text is too short";
  } else {
    if (compares && baseline_) own.divergence_missing = kOtherVocabulary;
    if (!own.quality) own.quality = score_alone(model, text, progress(arm));
  }
}

void SessionScoring::score_file(std::size_t arm) {
  ArmFacts& own = facts(arm);
  const auto fault = engine_fault_in(
      [&] {
        const std::unique_ptr<Runner> worker = states_[arm].file();
        ExactScorer* model = worker->exact_scorer();
        model != nullptr ? score_exactly(arm, *model) : give_up(arm, kSyntheticWeights);
      },
      env_);
  if (fault) {
    env_.warn(fmt::format(
        "The file of {} could not be scored, so its quality can only come from its server: {}",
        own.arm, *fault));
    if (!own.quality) own.quality_missing = "its file could not be scored";
    states_[arm].lacks.insert(Way::exact);
  }
  // Two of the user's servers that share a file differ in something that only they can show.
  const Arm& planned = session_.plan.arms[arm];
  const auto is_zero = [](double sum) { return sum < 1e-9; };
  if (own.divergence && arm_engine(session_.plan, planned).is_server() &&
      std::ranges::all_of(own.divergence->kl.sums, is_zero)) {
    own.divergence.reset();
    own.quality.reset();
    own.quality_missing = "its server has the baseline's file, which cannot show how they differ";
    states_[arm].lacks.insert(Way::exact);
  }
}

void SessionScoring::read_server(std::size_t arm, Way way, TopTokenScorer& server) {
  auto reading =
      (way == Way::echo ? read_by_echo : read_by_prefixes)(server, texts_, env_, progress(arm));
  if (!reading) {
    states_[arm].lacks.insert(way);
    return;
  }
  ArmFacts& own = facts(arm);
  if (way == Way::echo && !own.quality) {
    own.quality = reading->quality;
    own.quality_missing.reset();
    if (!own.quality) own.quality_missing = "its server took too long over the text";
  }
  states_[arm].readings[way] = std::move(*reading);
}

void SessionScoring::settle() {
  bool any_needs_baseline = false;
  for (std::size_t arm = 0; arm < states_.size(); ++arm) {
    if (!needs_divergence(arm)) continue;
    ArmFacts& own = facts(arm);
    const auto way = way_for(arm);
    const auto& base = states_[kBaselineArm].readings;
    if (!way) {
      own.divergence_missing = why_no_way(arm);
    } else if (runs_another_model(session_, own.arm)) {
      own.divergence_missing = "it runs another model than the baseline";
    } else if (base.contains(*way) && states_[arm].readings.contains(*way)) {
      auto compared = compare_readings(base.at(*way), states_[arm].readings.at(*way));
      if (auto* score = std::get_if<DivergenceScore>(&compared)) own.divergence = std::move(*score);
      if (auto* reason = std::get_if<std::string>(&compared)) own.divergence_missing = *reason;
    }
    any_needs_baseline |= needs_divergence(arm);
  }
  if (!any_needs_baseline) baseline_.reset();
}

std::string SessionScoring::why_no_way(std::size_t arm) const {
  if (const auto& own = states_[arm].obstacle) return *own;
  if (const auto& base = states_[kBaselineArm].obstacle) return "for the baseline, " + *base;
  if (has_no_way(arm) || has_no_way(kBaselineArm)) return kShowsNoPredictions;
  return "its engine and the baseline's report their predictions in ways that cannot be compared";
}

bool SessionScoring::catch_up(const LoadArm& load) {
  const auto next_arm = [&]() -> std::optional<std::size_t> {
    for (std::size_t arm = 0; arm < states_.size(); ++arm) {
      const bool has_work = can_score_exactly_now(arm) || needs_reading(arm, Way::echo) ||
                            needs_reading(arm, Way::prefixes);
      if (has_work && has_run(arm)) return arm;
    }
    return std::nullopt;
  };
  bool loaded = false;
  catching_up_ = true;
  // Each turn scores something, or finds that an arm lacks a way.
  while (const auto arm = next_arm()) {
    loaded = true;
    env_.status(fmt::format("Loading {} to score its quality", facts(*arm).arm));
    if (states_[*arm].file && can_score_exactly_now(*arm)) {
      score_file(*arm);
    } else {
      attempt(*arm, [&] { score(*arm, *load(*arm)); });
    }
    settle();
  }
  catching_up_ = false;
  return loaded;
}

void SessionScoring::finish() {
  for (std::size_t arm = 0; arm < states_.size(); ++arm) {
    if (!needs_divergence(arm)) continue;
    facts(arm).divergence_missing =
        has_run(arm) ? "no run of the baseline succeeded" : "no run succeeded";
  }
}

void SessionScoring::attempt(std::size_t arm, const std::function<void()>& work) {
  const auto fault = engine_fault_in(work, env_);
  if (!fault) return;
  give_up(arm, "scoring failed");
  env_.warn(fmt::format("The quality of {} could not be scored: {}", facts(arm).arm, *fault));
}

void SessionScoring::give_up(std::size_t arm, const std::string& reason) {
  states_[arm].lacks = {Way::exact, Way::echo, Way::prefixes};
  states_[arm].obstacle = reason;
  if (needs_perplexity(arm)) facts(arm).quality_missing = reason;
}

ScoringProgress SessionScoring::progress(std::size_t arm) const {
  return [this, arm](std::size_t done, std::size_t total) {
    env_.status(
        fmt::format("Scoring the quality of {}: part {} of {}", facts(arm).arm, done + 1, total));
  };
}

}  // namespace ecocompute
