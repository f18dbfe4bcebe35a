// The entry point for measuring. A study runs one whole session, adds its results to the store and
// writes its HTML page.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/file/files.hpp"
#include "engine/engine.hpp"
#include "model/plan_settings.hpp"
#include "model/session.hpp"

namespace ecocompute {

struct StudyOptions {
  fs::path out;
  /// Keep the whole repeats of the session in `out`, if there is one, and run the rest.
  bool resume = false;
  /// Whether to read and add to the store. Without it, `import` can add the folder later.
  bool store = true;
  /// Whether to say which of the protocol's levels the reports can reach, even with no --preset.
  bool verbose = false;
  /// Tokens in each window that perplexity is scored on, if not the usual number.
  std::optional<int> quality_window;
  /// Makes the engine for each group of arms that share one.
  EngineFactory make_engine = ecocompute::make_engine;
};

/// Returns the session as saved: failed runs are in it, and after Ctrl-C it has no `finished_utc`.
/// Throws for what is refused before the first run.
Session run_study(const PlanRequest& request, const StudyOptions& options, const Env& env);

/// Fetches, converts and quantizes all that a study of `request` needs, and meters nothing.
void prepare_study(const PlanRequest& request, const Env& env);

/// The exit code is 0 for a complete session, 130 for an interrupted one, and otherwise 4.
ExitCode session_exit_code(const Session& session);

// How a session joins the rest of the evidence.

/// The facts in a flat report that need more evidence than its own session.
struct EvidenceFacts {
  std::string stack_id;
  /// The model size, in billions of parameters, above which quantizing saves energy. It comes from
  /// this session and all other evidence for its card and stack.
  std::optional<double> crossover_threshold_b;
};

/// Returns the facts for each arm, by its label. The store is left out if it cannot be read, or if
/// `use_store` is false.
std::map<std::string, EvidenceFacts> look_up_evidence_facts(const Session& session, bool use_store,
                                                            const Env& env);

/// Adds the session's results to the store. A failure is only a warning: the folder has them all.
void add_session_to_store(const Session& session, const fs::path& folder, const Env& env);

}  // namespace ecocompute
