// A session among the rest of the evidence.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/session.hpp"
#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// What a flat report says beyond its own session.
struct WiderFacts {
  std::string stack_id;
  /// From this session and all else on its card and stack.
  std::optional<double> crossover_threshold_b;
};

/// By arm. A store that cannot be read, or that `use_store` rules out, is done without.
std::map<std::string, WiderFacts> wider_facts(const Session& session, bool use_store,
                                              const Env& env);

/// Adds the session's results to the store. A failure is only a warning: the folder has them all.
void keep_in_store(const Session& session, const fs::path& folder, const Env& env);

}  // namespace ecocompute
