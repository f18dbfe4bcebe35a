#include "measure/study.hpp"

#include <fmt/format.h>

#include <functional>

#include "advice/advisor.hpp"
#include "base/error.hpp"
#include "base/file/user_file.hpp"
#include "evidence/evidence.hpp"
#include "evidence/result_store.hpp"
#include "evidence/store/writing.hpp"
#include "formats/import/imported_rows.hpp"
#include "measure/measure_session.hpp"
#include "render/page/page.hpp"

namespace ecocompute {
namespace {

/// Everything else is saved by now, so a failure is only a warning.
void leave_page(const StudyOptions& options, const Env& env) {
  const fs::path file = options.out / kPageFileName;
  try {
    if (fs::is_regular_file(file)) return;
    write_user_file(file, page_as_html(page::sessions_page(page::read_sessions({options.out}), env,
                                                           {.use_store = options.store})));
  } catch (const std::exception& error) {
    env.warn(fmt::format(
        "The measurement is saved, but its page is not: {}. `ecocompute report` can write it.",
        error.what()));
  }
}

}  // namespace

Session run_study(const PlanRequest& request, const StudyOptions& options, const Env& env) {
  const auto find_evidence_facts = [&](const Session& session) {
    return look_up_evidence_facts(session, options.store, env);
  };
  Session session = measure_session(request, options, find_evidence_facts, env);
  if (options.store) add_session_to_store(session, options.out, env);
  leave_page(options, env);
  return session;
}

ExitCode session_exit_code(const Session& session) {
  if (!session.finished_utc) return ExitCode::interrupted;
  return session.status == SessionStatus::complete ? ExitCode::done : ExitCode::measurement_failed;
}

namespace {

Evidence evidence_around(const std::vector<Measurement>& results, const fs::path& store) {
  try {
    return with_bundled(results, store);
  } catch (const std::runtime_error&) {
    // add_session_to_store meets the same fault, and reports it.
    return with_bundled(results);
  }
}

}  // namespace

std::map<std::string, EvidenceFacts> look_up_evidence_facts(const Session& session, bool use_store,
                                                            const Env& env) {
  std::vector<Measurement> results = complete_measurements(session);
  std::erase_if(results, std::not_fn(&Measurement::compares_energy));
  std::map<std::string, EvidenceFacts> facts;
  if (results.empty()) return facts;
  const Advisor advisor =
      Advisor::from(use_store ? evidence_around(results, env.store_path()) : with_bundled(results));
  for (const Measurement& row : results)
    facts[row.arm] = {row.conditions.stack_id, advisor.crossover_threshold_b(row)};
  return facts;
}

void add_session_to_store(const Session& session, const fs::path& folder, const Env& env) {
  try {
    store_files(env.store_path(), {measured_rows(session, folder)});
  } catch (const std::runtime_error& fault) {
    env.warn(
        std::string(
            "The results are saved, but could not be added to the store that `advise` reads: ") +
        fault.what() + ". `ecocompute import` can add the session's folder later.");
  }
}

}  // namespace ecocompute
