#include "measure/protocol/answer_loop.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analysis/grading.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "engine/chat_forms.hpp"
#include "engine/reply.hpp"
#include "measure/protocol/warm_up.hpp"

namespace ecocompute {
namespace {

/// A warm-up's answer is cut after this many tokens, since a whole one may take minutes.
constexpr int kWarmUpAnswerTokens = 32;

/// What can be said of an engine's failure in our own words, which quote nothing.
std::string failure_in_own_words(const std::string& cause) {
  const std::string words = lower(cause.substr(0, cause.find('\n')));
  if (contains(words, "context") || contains(words, "cut the prompt")) {
    return "it and its answer do not fit the context. Raise --context-length, or your server's "
           "own, or lower --tokens";
  }
  if (contains(words, "timed out")) return "it timed out. Raise --timeout, or lower --tokens";
  return "the engine failed";
}

class AnswerLoop {
 public:
  AnswerLoop(const TrialSetup& setup, Run& run, const TrialHooks& hooks, const PromptFile& file,
             Deployment& deployment)
      : setup_(setup),
        plan_(setup.plan),
        run_(run),
        hooks_(hooks),
        file_(file),
        deployment_(deployment) {}

  std::vector<AnswerText> drive() {
    warm_up(setup_, hooks_, deployment_, run_, deployment_.lag_s(), [&] { rehearse(); });
    without_quotes("the prompts could not be sent ahead of the measurement",
                   [&] { deployment_.runner().level_prompt_cache(file_.prompts); });
    deployment_.mark("warmup_end_s");
    deployment_.measure(kAnswersWindow, [&] {
      fill_window(setup_, run_, [&] {
        for (int iteration = 0; iteration < plan_.iterations; ++iteration) answer_all();
      });
    });
    return graded();
  }

  /// The longest prompt makes the engine set up all that it needs, and fails early if it must.
  void rehearse() {
    const auto bytes = [](const Prompt& prompt) { return chat_bytes(prompt.chat); };
    ask(*std::ranges::max_element(file_.prompts, {}, bytes),
        std::min(plan_.tokens, kWarmUpAnswerTokens));
  }

 private:
  /// An engine's error may quote the prompt or the answer. So it goes on a second line, which is
  /// shown but never saved; see remove_secrets.
  void without_quotes(const std::string& what, const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ExitCode::measurement_failed) throw;
      throw measurement_failed(fmt::format("{}: {}\n    {}", what,
                                           failure_in_own_words(error.what()), error.describe()));
    }
  }

  Reply ask(const Prompt& prompt, int cap) {
    std::optional<Reply> reply;
    const double asked_s = deployment_.now();
    without_quotes(
        fmt::format("the prompt on line {} of {} got no answer", prompt.line, file_.facts.name),
        [&] { reply = deployment_.runner().answer(prompt.chat, cap); });
    if (!reply) {
      throw measurement_failed(
          "the worker cannot answer prompts",
          "Make it handle the request `answer`, as docs/workers.md describes.");
    }
    deployment_.record({asked_s, deployment_.now(), reply->tokens});
    if (!reply->templated) {
      hooks_.on_doubt({"no template",
                       "The model has no chat template, so it continues each prompt as plain text, "
                       "and may not stop until it reaches --tokens",
                       "For answers, measure an instruction-tuned model."});
    }
    for (const std::string& warning : reply->warnings) hooks_.on_doubt({warning, warning});
    return std::move(*reply);
  }

  void answer_all() {
    const std::size_t count = file_.prompts.size();
    seconds_.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      hooks_.on_status(fmt::format("answering {} of {}", i + 1, count));
      Reply reply = ask(file_.prompts[i], plan_.tokens);
      const TokenEvent& event = deployment_.events().back();
      seconds_[i] += event.arrived_s - event.asked_s;
      all_s_ += event.arrived_s - event.asked_s;
      hooks_.on_generation(all_s_ / ++answered_);
      tokens_ += reply.tokens;
      cached_tokens_ += reply.cached_tokens;
      if (reply.drafted_tokens > 0)
        run_.drafted_tokens = run_.drafted_tokens.value_or(0) + reply.drafted_tokens;
      if (replies_.size() < count) replies_.push_back(std::move(reply));
    }
  }

  /// Reading a prompt's token costs a few percent of writing one, so fewer than this do not matter.
  void doubt_if_cached() {
    if (cached_tokens_ <= tokens_) return;
    run_.doubt = fmt::format("the server of {} took much of the prompts from its cache", run_.arm);
    hooks_.on_doubt({"cache of " + run_.arm,
                     fmt::format("The server of {} took {} tokens of the prompts from its cache, "
                                 "and so skipped a part of the work",
                                 run_.arm, cached_tokens_),
                     "Start it with prefix caching off."});
  }

  /// It is absent unless the engine counted every prompt.
  std::optional<int> mean_prompt_tokens() const {
    double total = 0;
    for (const Reply& reply : replies_) {
      if (!reply.prompt_tokens) return std::nullopt;
      total += *reply.prompt_tokens;
    }
    return static_cast<int>(std::lround(total / static_cast<double>(replies_.size())));
  }

  /// This is done after the window, so that the engine never waits for it.
  std::vector<AnswerText> graded() {
    if (tokens_ == 0) throw measurement_failed("the engine wrote no token in any answer");
    doubt_if_cached();
    const double count = static_cast<double>(replies_.size());
    std::vector<AnswerText> texts;
    for (std::size_t i = 0; i < replies_.size(); ++i) {
      Reply& reply = replies_[i];
      const AnswerText& answer = texts.emplace_back(with_thinking_apart(std::move(reply.answer)));
      const auto& expected = file_.prompts[i].expected;
      run_.answers.push_back(
          {.tokens = reply.tokens,
           .seconds = rounded(seconds_[i] * count / answered_, 6),
           .cut = reply.cut,
           .correct = expected ? std::optional(is_correct(answer.text, *expected)) : std::nullopt});
    }
    run_.prompt_tokens = mean_prompt_tokens();
    return texts;
  }

  const TrialSetup& setup_;
  const Plan& plan_;
  Run& run_;
  const TrialHooks& hooks_;
  const PromptFile& file_;
  Deployment& deployment_;
  /// The first reply to each prompt, and the time of all its replies in the window.
  std::vector<Reply> replies_;
  std::vector<double> seconds_;
  // The totals of the window.
  int answered_ = 0;
  double all_s_ = 0;
  std::int64_t tokens_ = 0;
  std::int64_t cached_tokens_ = 0;
};

}  // namespace

Workload answer_loop(const TrialSetup& setup, Run& run, const TrialHooks& hooks,
                     const PromptFile& file, std::vector<AnswerText>& texts) {
  return {.drive =
              [&](Deployment& deployment) {
                texts = AnswerLoop(setup, run, hooks, file, deployment).drive();
              },
          .exercise =
              [&](Deployment& deployment) {
                AnswerLoop(setup, run, hooks, file, deployment).rehearse();
              }};
}

}  // namespace ecocompute
