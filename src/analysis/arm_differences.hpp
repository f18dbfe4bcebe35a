// What sets an arm apart from its baseline. What was observed counts before what was asked for.
#pragma once

#include <string>
#include <vector>

#include "model/session.hpp"

namespace ecocompute {

struct Difference {
  /// The name of what differs, as Comparison::differs_in has it.
  std::string key;
  /// The arm's value and then the baseline's, as in "q8_0 against f16".
  std::string detail;
};

std::vector<Difference> differences_from_baseline(const Session& session, const std::string& arm);

/// The keys of those differences.
std::vector<std::string> difference_keys(const Session& session, const std::string& arm);

/// "precision (NF4 against FP16) and threads (2 against 8)", or "nothing that could be seen".
std::string differences_text(const Session& session, const std::string& arm);

/// Whether the arm's server was seen to decode speculatively.
bool drafts_tokens(const Session& session, const std::string& arm);

/// The longest prompt that the arm read, in tokens as the engine counted them. If `asked` is given,
/// it selects the runs at that one of --prompt-lengths.
std::optional<int> longest_prompt(const Session& session, const std::string& arm,
                                  std::optional<int> asked = std::nullopt);

/// Returns a reason for doubt if the arm and the baseline were seen to read prompts of different
/// lengths.
std::optional<std::string> unequal_prompts(const Session& session, const std::string& arm);

}  // namespace ecocompute
