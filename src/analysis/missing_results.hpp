// Why one of a session's results lacks figures. Every command that has nothing to show for an arm
// asks here, so that all of them give the same cause, and the true one.
#pragma once

#include <optional>
#include <string>

#include "model/session.hpp"

namespace ecocompute {

struct MissingResult {
  /// A clause that can follow "because", such as "every run of NF4 failed (out of memory)".
  std::string cause;
  /// What to do about it, in whole sentences.
  std::string remedy;
};

/// Why the result has neither a speed nor an energy. It is absent if the result has either.
std::optional<MissingResult> why_no_figures(const Session& session, const Measurement& result);

/// Why the result has no energy per token. It is absent if the result has one.
std::optional<MissingResult> why_no_energy(const Session& session, const Measurement& result);

/// Why the result's energy cannot be set against the baseline's, which is also so if either server
/// was saturated. It is absent if it can. A withheld result has a change, and its own reason.
std::optional<MissingResult> why_no_energy_change(const Session& session,
                                                  const Measurement& result);

/// The result's name in a message, such as "AWQ" or "AWQ with 4 requests a second".
std::string result_name(const Measurement& result);

}  // namespace ecocompute
