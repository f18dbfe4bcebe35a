// An energy.json made from the evidence. Its basis is never "measured".
#pragma once

#include <optional>

#include "advice/advisor.hpp"
#include "base/env.hpp"
#include "base/json.hpp"
#include "mlcube/settings.hpp"
#include "model/device.hpp"

namespace ecocompute {

/// The card that --gpu_arch names, with no name if it names only an architecture.
std::optional<Card> card_from_gpu_arch(const std::string& gpu_arch, const Advisor& advisor);

/// `local` is this machine's card. Where the card or the size is unknown, or no evidence bears on
/// them, the basis is "unavailable" and the note says why.
Json estimated_report(const MlcubeSettings& settings, const std::optional<Device>& local,
                      const Advisor& advisor, const Env& env);

}  // namespace ecocompute
