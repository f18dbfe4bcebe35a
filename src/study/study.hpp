// The entry point for measuring. A study runs one whole session, adds its results to the store and
// writes its HTML page.
#pragma once

#include "core/error.hpp"
#include "core/session.hpp"
#include "engine/engine.hpp"
#include "io/env.hpp"
#include "io/files.hpp"
#include "record/settings.hpp"

namespace ecocompute {

struct StudyOptions {
  fs::path out;
  /// Keep the whole repeats of the session in `out`, if there is one, and run the rest.
  bool resume = false;
  /// Whether to read and add to the store. Without it, `import` can add the folder later.
  bool store = true;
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
ExitCode exit_code_of(const Session& session);

}  // namespace ecocompute
