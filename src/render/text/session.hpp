// Each arm of a session in words: the sentences that the terminal, the HTML page and a paper share.
#pragma once

#include <string>

#include "model/session.hpp"

namespace ecocompute {

/// How much a text says. A brief text leaves out what the table beside it shows.
enum class Wording { brief, full };

// At a fixed batch.

/// What one arm changes and why, and what counts against it: "NF4 costs 17% more energy (14 to 19,
/// n = 3): it draws 19% less power, but takes 44% more time."
std::string verdict_sentence(const Session& session, const Measurement& result,
                             Wording wording = Wording::full);

/// What to use, with both sides: "Q4_K_M saves 57% energy per answer and picks the same token as
/// FP16 92% of the time. Use it." It is empty if the session has no pick.
std::string closing_sentence(const Session& session);

// Under load. `arm` is an index into the plan's arms.

/// The result of one arm: "FP8 saves 12 to 31% energy from 1 to 16 requests a second. It meets your
/// latency limit at up to 24 requests a second; BF16 only up to 16." The baseline's sentence gives
/// only the highest load that it served.
std::string load_sentence(const Session& session, std::size_t arm);

/// The sentences that follow load_sentence, each after a space: why a level is not trusted, the
/// effect of the rest of the machine, the loss of quality, and what else sets the arm apart.
std::string load_caveats(const Session& session, std::size_t arm, Wording wording = Wording::full);

/// What went wrong at one level of load: "saturated, 3 unfinished, 1 failed".
std::string load_remarks(const Measurement& result);

}  // namespace ecocompute
