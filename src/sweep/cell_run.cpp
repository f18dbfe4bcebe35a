#include "sweep/cell_run.hpp"

#include <fmt/format.h>

#include <fstream>

#include "base/error.hpp"
#include "base/file/file_lock.hpp"
#include "base/file/user_file.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "formats/redaction.hpp"
#include "formats/session_file.hpp"
#include "measure/study.hpp"
#include "sweep/cell_inputs.hpp"

namespace ecocompute {
namespace {

constexpr const char* kLogName = "log.txt";
constexpr const char* kPrivateLogName = "private-log.txt";

/// Passes every line on, and adds it to the cell's file. One that cannot be written stops nothing.
/// With --prompts an engine's own words may quote one, so they go to a private file alone.
class CellLog : public Log {
 public:
  CellLog(const fs::path& folder, const Plan& plan, const Env& next)
      : folder_(folder),
        has_prompts_(plan.prompts.has_value()),
        log_(folder / kLogName, std::ios::app),
        next_(next) {}

  void note(const std::string& line) override { next_.note(log("", line)); }
  void step(const std::string& line) override { next_.step(log("", line)); }
  void status(const Status& status) override { next_.status(status); }
  void warn(const std::string& line) override { next_.warn(log("warning: ", line)); }

  /// Returns what of the line may be shown.
  std::string log(const char* label, const std::string& line) {
    std::string shown = has_prompts_ ? without_engines_words(line) : line;
    if (shown != line) {
      create_private_file(folder_ / kPrivateLogName);
      std::ofstream(folder_ / kPrivateLogName, std::ios::app) << entry(label + line);
      shown +=
          fmt::format(" The engine's own words are in {}, in the cell's folder.", kPrivateLogName);
    }
    log_ << entry(label + shown) << std::flush;
    return shown;
  }

 private:
  std::string entry(const std::string& line) const {
    return fmt::format("{:.19}Z {}\n", next_.utc_now(), printable(without_secrets(line)));
  }

  fs::path folder_;
  bool has_prompts_;
  std::ofstream log_;
  const Env& next_;
};

/// Moves a session out of the way. session.json goes last, so a crash half-way ends up here again.
void set_aside(const fs::path& folder, const Env& env) {
  const fs::path destination =
      folder / kSupersededFolder / ("session-" + replace_all(env.utc_now(), ":", ""));
  fs::create_directories(destination);
  const std::vector<fs::path> entries{fs::directory_iterator(folder), {}};
  for (const fs::path& entry : entries) {
    const std::string name = entry.filename().string();
    const bool stays = name.starts_with('.') || name == kLogName || name == kAttemptFileName ||
                       name == kSupersededFolder || name == kSessionFileName;
    if (!stays) fs::rename(entry, destination / name);
  }
  fs::rename(folder / kSessionFileName, destination / kSessionFileName);
}

void start_afresh(const fs::path& folder, const std::string& why, const Env& env) {
  env.warn(fmt::format("Starting afresh: {}. The cell's earlier files are kept in {}.", why,
                       (folder / kSupersededFolder).string()));
  set_aside(folder, env);
}

void measure_cell(const PlanRequest& request, const CellStatus& before, const fs::path& folder,
                  Attempt& attempt, const Env& env) {
  if (!before.session && fs::exists(folder / kSessionFileName)) {
    read_bytes(folder / kSessionFileName);  // throws if the fault is the disk's, not the content's
    start_afresh(folder, before.reason, env);
  }
  // Only now, so that a crash cannot pair the new models with a session of the old.
  attempt.models = model_fingerprints(before.cell->plan);
  write_attempt(folder, attempt);
  const StudyOptions options{.out = folder, .resume = before.session.has_value(), .store = false};
  try {
    run_study(request, options, env);
  } catch (const CannotResume& error) {
    start_afresh(folder, error.what(), env);
    run_study(request, options, env);
  }
}

}  // namespace

CellStatus run_cell(const Cell& cell, const CellOptions& options, const Env& env) {
  const fs::path folder = options.out / cell.name;
  const FileLock lock = FileLock::acquire(folder / ".cell.lock", env, [&] {
    env.note("Waiting for another process that is measuring " + cell.name);
  });
  CellStatus before = read_cell_status(cell, options.out);
  if (before.state == CellState::complete) return before;

  CellLog logged(folder, cell.plan, env);
  Attempt attempt = attempt_here(env);
  if (before.attempt) attempt.models = before.attempt->models;
  write_attempt(folder, attempt);
  try {
    if (options.is_slurm_job) require_secrets_of_plan(cell.plan);
    const Allocation allocation = options.find_allocation();
    if (options.check_fit) attempt.dropped = why_it_cannot_fit(cell.plan, allocation.cards);
    if (attempt.dropped) {
      write_attempt(folder, attempt);
    } else {
      SettingTexts settings = cell.settings;
      if (allocation.device) settings["device"] = {*allocation.device};
      measure_cell(read_plan_request(settings), before, folder, attempt, env.with_log(logged));
    }
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    logged.log("error: ", error.describe());
    attempt.error = without_secrets(error.describe());
    write_attempt(folder, attempt);
    throw;
  }
  return read_cell_status(cell, options.out);
}

}  // namespace ecocompute
