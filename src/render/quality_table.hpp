// What each arm loses in quality, as a table and as the cells that other tables share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/frontier.hpp"
#include "model/session.hpp"
#include "render/arms_table.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// Follows the name of an arm that no other beats on both cost and quality.
inline constexpr const char* kUnbeatenMark = "†";

/// A KL divergence with `digits` significant digits, or fewer below 0.01: "0.0312", "0.0014".
std::string format_divergence(std::optional<double> nats, int digits = 3);

/// The divergence without its interval, and labelled if it is not exact: "0.0312", "0.130 top_k".
std::string divergence_cell(const Divergence& divergence);

/// "0.0312 (0.028 to 0.035)" and "92.0% (90.1 to 93.6)". Each is empty without its figure.
std::string divergence_with_interval(const Divergence& divergence);
std::string same_top_with_interval(const Divergence& divergence);

/// What the frontier's cost is: "Energy per answer", "Energy per token at the wall".
std::string cost_title(const Session& session);

/// Sentences on why the session's figures of quality understate the loss, if they do.
std::vector<std::string> understated_loss_notes(const Session& session);

/// Whether some arm has more to show of its quality than one figure of perplexity.
bool has_quality_table(const Session& session);

/// A row for each arm, with the intervals of its quality. A page has the change in
/// energy beside them, and the arms that nothing beats marked.
Table quality_table(const Session& session, Medium medium);

/// "No other arm beats FP16 or Q4_K_M on both energy and divergence, going by their means." It is
/// empty if the frontier is.
std::string frontier_sentence(const Session& session, const Frontier& frontier,
                              const char* noun = "arm");

}  // namespace ecocompute
