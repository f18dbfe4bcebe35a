#include "measure/session_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/results.hpp"
#include "base/error.hpp"
#include "base/file/user_file.hpp"
#include "formats/energy_report.hpp"
#include "formats/flat_report.hpp"
#include "formats/redaction.hpp"
#include "formats/result_json.hpp"
#include "formats/session_file.hpp"
#include "measure/protocol/load_levels.hpp"
#include "render/page/page.hpp"

namespace ecocompute {
namespace {

/// Under load a window may pass with no token, and then has no energy per token to report.
bool has_report(const Session& session, const Run& run) {
  return session.sensor.present() && run.ok() && run.figures->tokens > 0;
}

bool pairs_with(const Run& run, const Run& baseline) {
  const auto saturated = [](const Run& each) { return each.traffic && each.traffic->saturated; };
  return run.length == baseline.length && run.prompt_length == baseline.prompt_length &&
         run.level == baseline.level && !saturated(run) && !saturated(baseline);
}

}  // namespace

void require_unused(const fs::path& folder, const Plan& plan) {
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    throw usage_error("--out " + folder.string() + " is a file", "Name a folder.");
  }
  if (fs::exists(folder / kSessionFileName)) {
    throw usage_error(folder.string() + " already holds a session",
                      "Add --resume to finish it, or choose another --out.");
  }
  std::vector<std::string> names{kPageFileName};
  if (plan.prompts) names.emplace_back(kAnswersFileName);
  for (const Arm& arm : plan.arms) names.push_back(arm.label);
  for (const std::string& name : names) {
    if (!fs::exists(folder / name)) continue;
    throw usage_error(fmt::format("{} already holds {}", folder.string(), name),
                      "Choose another --out, so that nothing is overwritten.");
  }
}

SessionFolder::SessionFolder(fs::path path, Session& session, const Clock& clock)
    : path_(std::move(path)), session_(session), since_save_(clock) {
  fs::create_directories(path_);
  lock_ = FileLock::try_acquire(path_ / ".lock");
  if (!lock_) {
    throw usage_error("another measurement is writing into " + path_.string(),
                      "Wait for it, or choose another --out.");
  }
}

void SessionFolder::save() {
  since_save_.restart();
  remove_secrets(session_);
  compute_results(session_);
  write_session(path_, session_);
  // After session.json, which then no longer names them. A crash in between leaves strays, and
  // the next resume moves those too.
  if (std::exchange(has_superseded_files_, false)) move_superseded_files();
  save_s_ = since_save_.seconds();
  since_save_.restart();
}

/// A save takes longer with every run, so a long session spends a twentieth of its time on them.
void SessionFolder::save_if_due() {
  constexpr std::size_t always_saved_runs = 200;
  if (session_.runs.size() <= always_saved_runs || has_superseded_files_ ||
      since_save_.seconds() > 20 * save_s_) {
    save();
  }
}

void SessionFolder::add_run(RunTraces traces) {
  if (has_report(session_, session_.runs.back())) {
    unwritten_.emplace(session_.runs.size() - 1, std::move(traces));
  }
  save_if_due();
}

void SessionFolder::end_repeat() {
  for (const auto& [index, traces] : unwritten_) {
    Run& run = session_.runs[index];
    std::optional<TracedRun> baseline;
    for (const auto& [other_index, other_traces] : unwritten_) {
      const Run& other = session_.runs[other_index];
      if (other.arm == session_.plan.baseline().label && pairs_with(run, other)) {
        baseline.emplace(other, other_traces);
      }
    }
    run.energy_json =
        write_energy_report(path_, session_, {run, traces}, baseline ? &*baseline : nullptr);
  }
  unwritten_.clear();
  file_requests();
  save_if_due();
}

void SessionFolder::file_requests() {
  if (!fs::exists(requests_folder())) return;
  for (Run& run : session_.runs) {
    if (!run.level || run.requests_csv) continue;
    const fs::path unfiled = pending_requests_path(requests_folder(), run);
    if (!fs::exists(unfiled)) continue;
    const std::string folder = run_folder(session_.plan, run);
    fs::create_directories(path_ / folder);
    fs::rename(unfiled, path_ / run.requests_csv.emplace(folder + "/requests.csv"));
  }
  fs::remove_all(requests_folder());
}

void SessionFolder::end_session(const FindEvidenceFacts& find_evidence_facts) {
  // Only the last write says that the session has ended, so a crash before it is resumed.
  remove_secrets(session_);
  compute_results(session_);
  if (std::exchange(has_superseded_files_, false)) move_superseded_files();
  const auto wider = find_evidence_facts(session_);
  for (const Measurement& result : session_.results) {
    Json keys = Json::object();
    if (const auto facts = wider.find(result.arm); facts != wider.end() && !result.serving) {
      keys["crossover_threshold_b"] = facts->second.crossover_threshold_b;
      keys["stack_id"] = facts->second.stack_id;
    }
    if (const auto report = session_flat_report(session_, result, keys))
      write_atomically(path_ / report_path(session_, result).value(), to_text(*report));
  }
  write_session(path_, session_);
}

void SessionFolder::drop_broken_repeats() {
  const std::set<int> whole = whole_repeats(session_);
  std::set<int> broken;
  for (const Run& run : session_.runs) {
    const bool unreported = (has_report(session_, run) && !run.energy_json) ||
                            (run.level && !run.requests_csv) ||
                            (!run.answers.empty() && !run.answers_jsonl);
    if (unreported || !whole.contains(run.repeat)) broken.insert(run.repeat);
  }
  std::erase_if(session_.runs, [&](const Run& run) { return broken.contains(run.repeat); });
  has_superseded_files_ = true;
}

void SessionFolder::move_superseded_files() {
  std::set<fs::path> kept;
  for (const Run& run : session_.runs) {
    if (run.energy_json || run.requests_csv || run.answers_jsonl)
      kept.insert(fs::path(run.arm) / std::to_string(run.repeat));
  }
  std::vector<fs::path> superseded;
  for (const Arm& arm : session_.plan.arms) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(path_ / arm.label, absent)) {
      const fs::path relative = arm.label / entry.path().filename();
      if (!kept.contains(relative)) superseded.push_back(relative);
    }
  }
  if (fs::exists(path_ / kPageFileName)) superseded.emplace_back(kPageFileName);
  const fs::path destination = first_free_number(path_ / "superseded");
  for (const fs::path& relative : superseded) {
    fs::create_directories((destination / relative).parent_path());
    fs::rename(path_ / relative, destination / relative);
  }
}

}  // namespace ecocompute
