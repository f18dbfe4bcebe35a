#include "sweep/sizing.hpp"

#include <fmt/format.h>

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

std::optional<double> params_b_of(const Plan& plan, const Arm& arm) {
  if (plan.params_b) return plan.params_b;
  const std::string& model = plan.model_of(arm);
  try {
    const ModelFacts facts = facts_from_disk(model).value_or(
        facts_from_name(model.substr(is_synthetic(model) ? kSyntheticPrefix.size() : 0)));
    return facts.counted_params_b ? facts.counted_params_b : facts.params_b;
  } catch (const Error&) {
    return std::nullopt;  // preparing the model will say what is wrong with it
  }
}

Memory memory_of(const Plan& plan, const Arm& arm, const Card& card) {
  // A server or a command may keep its weights anywhere.
  if (!traits_of(plan, arm).loads_models()) return {};
  const auto params_b = params_b_of(plan, arm);
  return params_b ? memory_for(*params_b, arm.precision, card) : Memory{};
}

}  // namespace

std::optional<std::int64_t> weight_bytes(const Plan& plan, const Arm& arm) {
  const auto gigabytes = memory_of(plan, arm, {}).weights_gb;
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
  // memory_for takes the size as sold, of which a driver reports about this share.
  constexpr double reported_share = 0.96;
  const double sold_gb = bytes / kGibibyte / reported_share;
  for (const Arm& arm : plan.arms) {
    const Memory memory = memory_of(plan, arm, {.memory_gb = sold_gb});
    if (memory.fits != false) continue;
    return fmt::format(
        "{} does not fit: it needs {:.1f} GiB for its weights, and more to run; {}{} has {:.1f} "
        "GiB of memory",
        arm.label, memory.weights_gb.value_or(0) * 1e9 / kGibibyte,
        cards.size() > 1 ? fmt::format("{} x ", cards.size()) : "", cards.front().name,
        bytes / kGibibyte);
  }
  return std::nullopt;
}

}  // namespace ecocompute
