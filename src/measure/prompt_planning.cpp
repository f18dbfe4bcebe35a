#include "measure/prompt_planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/setting_error.hpp"
#include "catalog/engine.hpp"
#include "engine/chat_forms.hpp"
#include "measure/plan_limits.hpp"

namespace ecocompute {
namespace {

/// The most answers in a session, over all its runs. With more, session.json would be too large to
/// read again.
constexpr std::size_t kMostAnswers = 500'000;
/// Room for what a chat template adds to a prompt, and to each of its messages.
constexpr std::size_t kTemplateRoom = 256;
constexpr std::size_t kRoomPerMessage = 16;

/// No tokenizer is at hand before a model loads, so this goes by bytes. It is enough for a short
/// text in any vocabulary, even one that spells a space in three tokens. A long text gets twice
/// what English needs, since a context costs memory.
std::size_t ample_tokens(const Prompt& prompt) {
  const std::size_t bytes = chat_bytes(prompt.chat);
  return kTemplateRoom + (kRoomPerMessage * prompt.chat.size()) +
         std::min(2 * bytes, 2048 + (bytes / 2));
}

void fit_context_to_prompts(Plan& plan, const PromptFile& file, bool is_chosen) {
  for (const Prompt& prompt : file.prompts) {
    const auto cap = static_cast<std::size_t>(plan.tokens);
    if (!is_chosen) {
      const auto needed = static_cast<int>((ample_tokens(prompt) + cap + 255) / 256 * 256);
      plan.context_length = std::max(plan.context_length, needed);
    } else if (fewest_tokens(prompt.chat) + cap > static_cast<std::size_t>(plan.context_length)) {
      throw invalid_input(
          fmt::format(
              "{}, line {}: the prompt and an answer of {} tokens do not fit a context of {}",
              *plan.prompts, prompt.line, cap, plan.context_length),
          "Leave --context-length out, so that it fits the prompts, or lower --tokens.");
    }
  }
}

void require_room_for_answers(const Plan& plan, const PromptFile& file) {
  const auto repeats = static_cast<std::size_t>(plan.until_ci ? plan.max_repeats : plan.repeats);
  const std::size_t answers = file.prompts.size() * plan.arms.size() * repeats;
  if (answers <= kMostAnswers) return;
  throw setting_error(
      {"a session can hold at most {} answers, and this one would have {}", kMostAnswers, answers},
      {"Lower --{}, or take fewer prompts.", plan.until_ci ? "max-repeats" : "repeats"});
}

void require_same_prompts(const Session& session, const PromptFile& file) {
  if (session.prompts && session.prompts->sha256 == file.facts.sha256) return;
  throw CannotResume(session.prompts ? "the prompts of " + *session.plan.prompts + " have changed"
                                     : "the session began without --prompts",
                     "Resume with the prompts that the session began with, or start a new "
                     "measurement with another --out.");
}

}  // namespace

void settle_prompts(Plan& plan, const PlanRequest& request, bool is_new) {
  if (!plan.prompts) return;
  const auto refuse = [](bool given, const char* flag, const char* remedy) {
    if (given) throw setting_error({"--{} cannot be used with --prompts", flag}, remedy);
  };
  const char* one_by_one =
      "The prompts are answered one at a time. To measure under load, leave --prompts out and use "
      "--workload.";
  refuse(!plan.rates.empty(), "rate", one_by_one);
  refuse(!plan.concurrencies.empty(), "concurrency", one_by_one);
  refuse(plan.workload.has_value(), "workload", one_by_one);
  refuse(plan.batch_size != 1, "batch-size",
         "The prompts are answered one at a time, so that each answer has its own cost.");
  refuse(!plan.lengths.empty(), "lengths",
         "Each answer has its natural length, up to the limit of --tokens.");
  refuse(!plan.prompt_lengths.empty(), "prompt-lengths",
         "The prompts in the file have their own lengths.");
  refuse(plan.preset.has_value(), "preset",
         "A submission must use the fixed prompt of the EcoCompute protocol.");
  for (const Arm& arm : plan.arms) {
    if (arm_engine(plan, arm) != kCommand) continue;
    throw setting_error("the command engine cannot answer --prompts",
                        "Use an engine that loads the model, a server, or a worker of your own.");
  }
  if (!is_new) return;
  if (!request.chose("tokens")) plan.tokens = kDefaultAnswerCap;
  if (!request.chose("iterations")) plan.iterations = 1;
}

std::optional<PromptFile> take_prompts(Session& session, const PlanRequest& request, bool resumed,
                                       const Env& env) {
  Plan& plan = session.plan;
  if (!plan.prompts) return std::nullopt;
  PromptFile file = read_prompts(*plan.prompts);
  if (resumed) {
    require_same_prompts(session, file);
    return file;
  }
  require_room_for_answers(plan, file);
  require_feasible(plan, file.prompts.size());
  fit_context_to_prompts(plan, file, request.chose("context-length"));
  session.prompts = file.facts;
  for (const std::string& note : file.notes) env.note(note);
  if (request.chose("prompt-tokens"))
    env.warn("--prompt-tokens has no effect, since --prompts gives the prompts.");
  return file;
}

}  // namespace ecocompute
