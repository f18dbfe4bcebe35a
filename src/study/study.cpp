#include "study/study.hpp"

#include <fmt/format.h>

#include "io/user_file.hpp"
#include "render/page/page.hpp"
#include "study/keeping.hpp"
#include "study/measuring.hpp"

namespace ecocompute {
namespace {

/// Everything else is saved by now, so a failure is only a warning.
void leave_page(const StudyOptions& options, const Env& env) {
  const fs::path file = options.out / kPageFileName;
  try {
    if (fs::is_regular_file(file)) return;
    write_user_file(file, page_as_html(page::sessions_page(page::read_sessions({options.out}), env,
                                                           options.store)));
  } catch (const std::exception& error) {
    env.warn(fmt::format(
        "The measurement is saved, but its page is not: {}. `ecocompute report` can write it.",
        error.what()));
  }
}

}  // namespace

Session run_study(const PlanRequest& request, const StudyOptions& options, const Env& env) {
  const auto wider_facts_of = [&](const Session& session) {
    return wider_facts(session, options.store, env);
  };
  Session session = measure_session(request, options, wider_facts_of, env);
  if (options.store) keep_in_store(session, options.out, env);
  leave_page(options, env);
  return session;
}

ExitCode exit_code_of(const Session& session) {
  if (!session.finished_utc) return ExitCode::interrupted;
  return session.status == SessionStatus::complete ? ExitCode::done : ExitCode::measurement_failed;
}

}  // namespace ecocompute
