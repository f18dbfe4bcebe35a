#include "advice/memory.hpp"

#include "advice/cases.hpp"

namespace ecocompute {

Memory memory_for(double params_b, std::string_view precision, const Card& card) {
  return memory_for({.card = card, .params_b = params_b, .prompt_tokens = 0, .tokens = 0},
                    precision);
}

Memory memory_for(const Question& question, std::string_view precision) {
  const auto format = physics::format_of(canonical_precision(precision, ""));
  if (!format) return {};
  const ModelLayout model = physics::asked_layout(question);
  const bool queues = physics::runtime_of(question.engine) == physics::Runtime::server;
  Memory memory{.weights_gb = physics::weights_gb(model, *format),
                .cache_gb = (queues ? 1 : question.batch_size) *
                            physics::cache_gb(model, question.prompt_tokens + question.tokens)};
  if (const auto& sold_gb = question.card.memory_gb)
    memory.fits =
        *memory.weights_gb + memory.cache_gb <= physics::usable_gb(*sold_gb, question.cards);
  return memory;
}

}  // namespace ecocompute
