// How a session joins the rest of the evidence.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/session.hpp"
#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// The facts in a flat report that need more evidence than its own session.
struct WiderFacts {
  std::string stack_id;
  /// The model size, in billions of parameters, above which quantizing saves energy. It comes from
  /// this session and all other evidence for its card and stack.
  std::optional<double> crossover_threshold_b;
};

/// Returns the facts for each arm, by its label. The store is left out if it cannot be read, or if
/// `use_store` is false.
std::map<std::string, WiderFacts> wider_facts(const Session& session, bool use_store,
                                              const Env& env);

/// Adds the session's results to the store. A failure is only a warning: the folder has them all.
void keep_in_store(const Session& session, const fs::path& folder, const Env& env);

}  // namespace ecocompute
