#include "advice/pace.hpp"

#include "advice/cases.hpp"
#include "core/engine_traits.hpp"

namespace ecocompute {

std::vector<std::optional<double>> modelled_steps(const Session& session,
                                                  const std::vector<Device>& cards) {
  const Plan& plan = session.plan;
  std::vector<std::optional<double>> steps(plan.arms.size());
  for (std::size_t i = 0; i < steps.size() && i < session.arms.size() && !cards.empty(); ++i) {
    const Arm& arm = plan.arms[i];
    const EngineTraits engine = traits_of(plan, arm);
    Question question{.card = card_named(cards[0].name, cards[0].arch),
                      .facts = facts_from_name(plan.model),
                      .engine = engine.is_server() ? "vllm" : std::string(engine.name),
                      .batch_size = plan.batch_size,
                      .prompt_tokens = plan.prompt_tokens,
                      .tokens = plan.tokens,
                      .cards = static_cast<int>(cards.size())};
    question.params_b = session.arms[i].params_b.value_or(
        plan.params_b.value_or(question.facts.params_b.value_or(0)));
    if (question.params_b <= 0 || !physics::runtime_of(question.engine) ||
        physics::rated_card(question.card) == nullptr)
      continue;
    if (const auto setup =
            physics::setup_of(question, canonical_precision(arm.precision, question.engine)))
      steps[i] = plan.batch_size * physics::cost_of(*setup, physics::Constants::bundled()).seconds;
  }
  return steps;
}

}  // namespace ecocompute
