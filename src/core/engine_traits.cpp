#include "core/engine_traits.hpp"

#include <algorithm>
#include <array>

namespace ecocompute {

std::span<const EngineTraits> known_engines() {
  static constexpr std::array engines{kLlamaCpp, kTransformers, kServer,
                                      kOllama,   kCommand,      kUsersWorker};
  return engines;
}

EngineTraits traits_of(std::string_view engine) {
  const auto found = std::ranges::find(known_engines(), engine, &EngineTraits::name);
  return found == known_engines().end() ? EngineTraits{} : *found;
}

EngineTraits traits_of(const Plan& plan, const Arm& arm) {
  return traits_of(arm.option("engine").value_or(plan.engine));
}

}  // namespace ecocompute
