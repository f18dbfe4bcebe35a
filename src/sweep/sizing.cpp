#include "sweep/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "core/error.hpp"
#include "evidence/weight_files.hpp"

namespace ecocompute {
namespace {

/// Cards are sold in this unit, under the name GB.
constexpr double kGibibyte = 1 << 30;

/// What an arm's weights take, if they are sure to be on the plan's cards and their size is known.
std::optional<double> arm_weights_gb(const Plan& plan, const Arm& arm) {
  const Engine engine = arm_engine(plan, arm);
  // A command, or a server that may be elsewhere, can keep its weights anywhere.
  if (!engine.loads_models() && (!engine.is_server() || plan.allow_remote)) return std::nullopt;
  try {
    const Model model =
        plan.params_b ? typical_model(*plan.params_b)
                      : inspect_model(engine.loads_models() ? plan.model_of(arm) : plan.model);
    return model.params_b ? fits(model, arm.precision, {}).weights_gb : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // preparing the model will say what is wrong with it
  }
}

}  // namespace

std::optional<std::int64_t> weight_bytes(const Plan& plan, const Arm& arm) {
  const auto gigabytes =
      arm_engine(plan, arm).loads_models() ? arm_weights_gb(plan, arm) : std::nullopt;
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
  for (const Arm& arm : plan.arms) {
    // Only the weights are certain to be there.
    const auto weights_gb = arm_weights_gb(plan, arm);
    if (!weights_overflow(weights_gb, bytes / 1e9)) continue;
    return fmt::format(
        "{} does not fit: it needs {:.1f} GiB for its weights, and more to run; {}{} has {:.1f} "
        "GiB of memory",
        arm.label, *weights_gb * 1e9 / kGibibyte, count > 1 ? fmt::format("{} x ", count) : "",
        cards.front().name, bytes / kGibibyte);
  }
  return std::nullopt;
}

}  // namespace ecocompute
