#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "measure/protocol/steadiness.hpp"
#include "measure/protocol/trial.hpp"
#include "measure/protocol/warm_up.hpp"

namespace ecocompute {
namespace {

class GenerationLoop {
 public:
  GenerationLoop(const TrialSetup& setup, Run& run, const TrialHooks& hooks, Deployment& deployment)
      : setup_(setup), plan_(setup.plan), run_(run), hooks_(hooks), deployment_(deployment) {}

  void drive() {
    // A whole process starts and ends at idle, so the sensor must show idle at both edges. The
    // added idle energy is the same at every length, and cancels in the slope.
    const double margin_s = setup_.engine.loads_inside_window() ? deployment_.lag_s() : 0;
    warm_up(setup_, hooks_, deployment_, run_, deployment_.lag_s() - margin_s, [&] { generate(); });
    deployment_.mark("warmup_end_s");
    setup_.env.pause(margin_s);
    deployment_.measure("generation", [&] {
      fill_window(setup_, run_, [&] {
        generate_planned();
        setup_.env.pause(margin_s);
      });
    });
    require_no_stall();
  }

 private:
  void generate_planned() {
    for (int iteration = 1; iteration <= plan_.iterations; ++iteration) {
      hooks_.on_status(fmt::format("measuring {} of {}", iteration, plan_.iterations));
      generate();
    }
  }

  void generate() {
    const Generation generation = deployment_.generate(run_.length);
    const Runner& runner = deployment_.runner();
    const std::int64_t asked = std::int64_t{run_.length} * plan_.batch_size;
    const std::int64_t spare = std::int64_t{runner.allowed_overshoot()} * plan_.batch_size;
    if (generation.tokens < asked || generation.tokens > asked + spare) {
      throw measurement_failed(
          fmt::format("the engine generated {} tokens where {} were asked for; it must ignore "
                      "end-of-sequence tokens and count the whole batch{}",
                      generation.tokens, asked, runner.log_tail()));
    }
    if (generation.doubt) run_.doubt = generation.doubt;
    if (generation.drafted_tokens > 0)
      run_.drafted_tokens = run_.drafted_tokens.value_or(0) + generation.drafted_tokens;
    if (generation.prompt_tokens) record_prompt(*generation.prompt_tokens);
    for (const std::string& warning : generation.warnings) hooks_.on_doubt({warning, warning});
    const TokenEvent& event = deployment_.events().back();
    hooks_.on_generation(generation_s_.emplace_back(event.arrived_s - event.asked_s));
  }

  void record_prompt(int tokens) {
    run_.prompt_tokens = tokens;
    const int asked = run_.prompt_length.value_or(plan_.prompt_tokens);
    if (!prompt_is_off(tokens, asked)) return;
    hooks_.on_doubt(
        {"prompt of " + run_.arm,
         fmt::format("{} read a prompt of {} tokens where {} were asked for, which a chat template "
                     "or the tokenizer can cause. The reports have the real length.",
                     run_.arm, tokens, asked)});
  }

  /// Fails the run if one generation took far longer than the others. The first generation of a
  /// process may do lazy set-up, so it is left out.
  void require_no_stall() const {
    const int warmups = run_.thermal.warmup_runs;
    const auto stall = find_stall(std::span(generation_s_).subspan(1),
                                  static_cast<std::size_t>(std::max(0, warmups - 1)));
    if (!stall) return;
    throw measurement_failed(
        fmt::format(
            "generation {} took {:.1f} s where the others took {:.2g} s: the engine or ecocompute "
            "was paused or short of CPU time, and that wait would be counted as work",
            static_cast<int>(stall->index) + 2 - warmups, stall->seconds, stall->usual_s),
        "Stop other programs, and check that the machine is not swapping.");
  }

  const TrialSetup& setup_;
  const Plan& plan_;
  Run& run_;
  const TrialHooks& hooks_;
  Deployment& deployment_;
  /// How long each generation took, including those of the warm-up.
  std::vector<double> generation_s_;
};

}  // namespace

Workload generation_loop(const TrialSetup& setup, Run& run, const TrialHooks& hooks) {
  return {
      .drive =
          [&](Deployment& deployment) { GenerationLoop(setup, run, hooks, deployment).drive(); },
      .exercise = [&](Deployment& deployment) { deployment.runner().generate(run.length); }};
}

}  // namespace ecocompute
