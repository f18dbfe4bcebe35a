// Sentences on energy at the wall socket, which adds the power of the rest of the machine (the
// host) to that of the card. Measured results and advice share them.
#pragma once

#include <optional>
#include <string>

#include "model/session.hpp"

namespace ecocompute {

/// " At the wall, with 100 W for the rest of the machine, it saves 4% (1 to 7)." Empty without a
/// change at the wall.
std::string wall_sentence(const std::optional<WallFigures>& wall, EnergyVerdict verdict,
                          std::optional<double> host_watts);

/// " It is slower, so it costs energy at the wall if the rest of the machine draws over 83 W."
/// Empty unless the host power at which a saving turns into a cost, or the reverse, is low enough
/// that many machines draw it.
std::string break_even_sentence(std::optional<double> break_even_host_watts,
                                std::optional<double> delta_percent);

/// The same sentence for a measured result. Empty if its verdict is withheld, or if the user's own
/// meter may already include the host.
std::string break_even_sentence(const Session& session, const Measurement& result);

}  // namespace ecocompute
