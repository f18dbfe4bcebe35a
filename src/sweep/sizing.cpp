#include "sweep/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/memory.hpp"
#include "core/engine_traits.hpp"
#include "core/error.hpp"
#include "evidence/models.hpp"
#include "io/files.hpp"

namespace ecocompute {
namespace {

/// Cards are sold in this unit, under the name GB.
constexpr double kGibibyte = 1 << 30;

ModelFacts facts_of(const std::string& model) {
  try {
    return facts_from_disk(model).value_or(
        facts_from_name(model.substr(is_synthetic(model) ? kSyntheticPrefix.size() : 0)));
  } catch (const Error&) {
    return {};  // preparing the model will say what is wrong with it
  }
}

/// `sold_gb` is that of each card.
Memory memory_of(const Plan& plan, const Arm& arm, std::optional<double> sold_gb, int cards = 1) {
  const EngineTraits engine = traits_of(plan, arm);
  // A command, or a server that may be elsewhere, can keep its weights anywhere.
  if (!engine.loads_models() && (!engine.is_server() || plan.allow_remote)) return {};
  const ModelFacts facts = plan.params_b
                               ? ModelFacts{}
                               : facts_of(engine.loads_models() ? plan.model_of(arm) : plan.model);
  const auto params_b = plan.params_b ? plan.params_b : facts.params_b;
  if (!params_b) return {};
  // Only the weights are certain to be there.
  return memory_for({.card = {.memory_gb = sold_gb},
                     .facts = facts,
                     .params_b = *params_b,
                     .prompt_tokens = 0,
                     .tokens = 0,
                     .cards = cards},
                    arm.precision);
}

}  // namespace

std::optional<std::int64_t> weight_bytes(const Plan& plan, const Arm& arm) {
  const auto gigabytes =
      traits_of(plan, arm).loads_models() ? memory_of(plan, arm, {}).weights_gb : std::nullopt;
  if (!gigabytes) return std::nullopt;
  return std::llround(std::min(*gigabytes, 1e9) * 1e9);
}

std::optional<std::string> why_it_cannot_fit(const Plan& plan, const std::vector<Device>& cards) {
  if (cards.empty()) return std::nullopt;
  double bytes = 0;
  for (const Device& card : cards) {
    if (!card.memory_bytes) return std::nullopt;
    bytes += static_cast<double>(*card.memory_bytes);
  }
  // A card that is only named stands for each one that the plan asks for.
  const std::size_t count = cards.size() == 1 && cards[0].uuid.empty()
                                ? std::max<std::size_t>(1, plan.devices.size())
                                : cards.size();
  bytes *= static_cast<double>(count) / static_cast<double>(cards.size());
  // memory_for takes the size as sold, of which a driver reports about this share.
  constexpr double reported_share = 0.96;
  const double sold_gb = bytes / kGibibyte / reported_share / static_cast<double>(count);
  for (const Arm& arm : plan.arms) {
    const Memory memory = memory_of(plan, arm, sold_gb, static_cast<int>(count));
    if (memory.fits != false) continue;
    return fmt::format(
        "{} does not fit: it needs {:.1f} GiB for its weights, and more to run; {}{} has {:.1f} "
        "GiB of memory",
        arm.label, memory.weights_gb.value_or(0) * 1e9 / kGibibyte,
        count > 1 ? fmt::format("{} x ", count) : "", cards.front().name, bytes / kGibibyte);
  }
  return std::nullopt;
}

}  // namespace ecocompute
