// What the host's power does to a result or an answer, in the same words for both.
#pragma once

#include <optional>
#include <string>

#include "core/session.hpp"

namespace ecocompute {

/// " At the wall, with a 100 W host, it saves 4% (1 to 7)." Empty without a change at the wall.
std::string wall_sentence(const std::optional<WallFigures>& wall, EnergyVerdict verdict,
                          std::optional<double> host_watts);

/// " It is slower, so it costs energy at the wall if the rest of the machine draws over 83 W."
/// Empty unless the sign of `delta_percent` turns at a power that many machines draw.
std::string break_even_sentence(std::optional<double> break_even_host_watts,
                                std::optional<double> delta_percent);

/// The same of a measured result, unless it is in doubt or may have been metered at the wall.
std::string break_even_sentence(const Session& session, const Measurement& result);

}  // namespace ecocompute
