// Prepares, locks, resumes, measures and saves. It writes the session's folder and nothing else.
#pragma once

#include "study/session_folder.hpp"
#include "study/study.hpp"

namespace ecocompute {

/// As run_study, but leaves the store and the page to the caller.
Session measure_session(const PlanRequest& request, const StudyOptions& options,
                        const WiderFactsOf& wider_facts_of, const Env& env);

}  // namespace ecocompute
