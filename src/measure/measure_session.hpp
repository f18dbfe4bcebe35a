// Prepares, locks, resumes, measures and saves. It writes the session's folder and nothing else.
#pragma once

#include "measure/session_folder.hpp"
#include "measure/study.hpp"

namespace ecocompute {

/// As run_study, but leaves the store and the page to the caller.
Session measure_session(const PlanRequest& request, const StudyOptions& options,
                        const FindEvidenceFacts& find_evidence_facts, const Env& env);

}  // namespace ecocompute
