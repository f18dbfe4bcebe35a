#include "render/text/session_verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "advice/next_step.hpp"
#include "analysis/decision.hpp"
#include "base/text.hpp"
#include "render/text/load_verdict.hpp"

namespace ecocompute {
namespace {

/// Whether there are arms to compare, and quality rules out every one of them.
bool quality_rules_out_all(const Session& session) {
  const auto compared = std::span(session.results).subspan(1);
  return !compared.empty() && compares_precisions(session) &&
         decide(session, session.results.front()).is_usable() &&
         std::ranges::all_of(compared, [&](const Measurement& result) {
           return result.n > 0 && decide(session, result).quality_fault;
         });
}

bool is_tied_with_baseline(const Session& session) {
  return session.best.size() > 1 && session.best.front() == session.plan.baseline().label;
}

/// Whether some arm is compared by a single repeat, and none by more.
bool has_one_repeat(const Session& session) {
  int most = 0;
  for (const Measurement& result : session.results) {
    if (!session.is_baseline(result)) most = std::max(most, result.n);
  }
  return most == 1;
}

bool has_one_prompt(const Session& session) {
  return session.prompts && session.prompts->count == 1;
}

SessionVerdict verdict_on_pick(const Session& session) {
  const std::string& first = session.best.front();
  if (is_tied_with_baseline(session))
    return {fmt::format("Too close to call. Keep {} for now.", first), Tone::strong};
  if (session.best.size() > 1) {
    return {fmt::format("Use {}. This measurement cannot tell them apart.",
                        joined_with_or(session.best)),
            Tone::good};
  }
  return {(first == session.plan.baseline().label ? "Keep " : "Use ") + first + ".", Tone::good};
}

std::string why_no_recommendation(const Session& session) {
  const auto compared = std::span(session.results).subspan(1);
  if (std::ranges::count(compared, 0, &Measurement::n) == std::ssize(compared))
    return "there is no result to compare with the baseline";
  if (!session.sensor.present()) return "energy was not measured";
  if (std::ranges::any_of(session.results, &Measurement::is_withheld))
    return "some figures are not trusted";
  if (!compares_precisions(session)) return "this does not compare formats alone";
  if (has_one_prompt(session)) return "one prompt gives no confidence interval";
  if (has_one_repeat(session)) return "one repeat gives no confidence interval";
  const Measurement& baseline = session.results.front();
  if (const auto fault = decide(session, baseline).quality_fault)
    return fmt::format("even {} is ruled out: {}", baseline.arm, *fault);
  return "no format has a change in energy with a confidence interval";
}

StepAfterSession step_after_fixed_batch(const Session& session) {
  if (!session.sensor.present()) {
    const Measurement& example =
        published_example(session.plan.arms.back().precision, session.params_b());
    return {"To see the energy that others measured on a GPU, run:", advise_command(example)};
  }
  if (quality_rules_out_all(session))
    return {"Next, try a format with more bits, which you name with --precision."};
  if (has_one_prompt(session)) return {"Next, measure again with more prompts."};
  if (is_tied_with_baseline(session)) {
    return {fmt::format("To narrow the interval, measure again with {}--repeats {}.",
                        session.prompts ? "more prompts or with " : "",
                        3 * session.results.front().n)};
  }
  if (session.best.empty() || session.prompts) return {};
  if (session.best.front() == session.plan.baseline().label)
    return {"Next, you can try other formats, which you name with --precision."};
  return {"To check the answers to your own prompts, measure again with --prompts FILE."};
}

}  // namespace

SessionVerdict session_verdict(const Session& session) {
  if (session.plan.arms.size() < 2) return {};
  if (session.plan.under_load()) return load_verdict(session);
  if (!session.best.empty()) return verdict_on_pick(session);
  if (quality_rules_out_all(session)) {
    return {fmt::format("Keep {} for its quality.{}", session.plan.baseline().label,
                        session.sensor.present() ? "" : " Energy was not measured."),
            Tone::good};
  }
  return {"No recommendation, because " + why_no_recommendation(session) + ".", Tone::strong};
}

StepAfterSession step_after_session(const Session& session, const std::string& folder) {
  const std::string quoted = shell_quote(folder);
  if (!session.finished_utc || session.status != SessionStatus::complete) {
    return {session.finished_utc
                ? "Once the cause of the failure is fixed, run the rest with:"
                : "Interrupted. The finished runs are kept, and this runs the rest:",
            "ecocompute measure --resume --out " + quoted};
  }
  if (!session.warnings.empty() && std::ranges::any_of(session.results, &Measurement::is_withheld))
    return {"Next, do what the warnings say, and measure again."};
  if (has_one_repeat(session) && !quality_rules_out_all(session))
    return {"For a confidence interval, measure again with --repeats 4."};
  if (session.plan.preset && session.sensor.present()) {
    return {"To check the reports and pack them for a submission, run:",
            fmt::format("ecocompute validate {} --bundle submission.tar.gz", quoted)};
  }
  if (session.plan.under_load()) return step_after_load(session, quoted);
  return session.plan.arms.size() > 1 ? step_after_fixed_batch(session) : StepAfterSession();
}

}  // namespace ecocompute
