// From advice to a decision for pipelines. It fails closed.
#pragma once

#include <optional>
#include <string>

#include "advice/advice.hpp"
#include "advice/evidence_index.hpp"

namespace ecocompute {

/// Why quantizing may not go ahead, as a clause; nothing if it may. `engine_is_named` tells whether
/// the asker named the engine, or measurements by any engine count against it.
std::optional<std::string> reason_to_lock(const Advice& advice, bool engine_is_named,
                                          const EvidenceIndex& index);

}  // namespace ecocompute
