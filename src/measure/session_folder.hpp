// The folder that a session writes into. Nothing in it is overwritten but session.json.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/clock.hpp"
#include "base/file/file_lock.hpp"
#include "measure/study.hpp"
#include "model/session.hpp"
#include "model/trace.hpp"

namespace ecocompute {

/// Throws a usage error if a new session of this plan would overwrite anything in `folder`.
void require_unused(const fs::path& folder, const Plan& plan);

using FindEvidenceFacts = std::function<std::map<std::string, EvidenceFacts>(const Session&)>;

class SessionFolder {
 public:
  /// Creates the folder and keeps other sessions out of it. `session` must outlive this.
  SessionFolder(fs::path path, Session& session, const Clock& clock);

  const fs::path& path() const { return path_; }
  /// Where runs under load write their requests, until end_repeat() files them.
  fs::path requests_folder() const { return path_ / ".requests"; }

  /// Brings the results up to date, and rewrites session.json.
  void save();
  /// Saves the session's last run, and keeps its traces until its repeat ends.
  void add_run(RunTraces traces);
  /// Writes the energy.json and requests.csv of every run added since the last call, and saves.
  void end_repeat();
  /// Writes each arm's flat report, and saves.
  void end_session(const FindEvidenceFacts& find_evidence_facts);

  /// Drops the repeats that are not whole. Their files stay untouched until the next save, so
  /// that a resume which is refused changes nothing; they then move under superseded/.
  void drop_broken_repeats();

 private:
  void save_if_due();
  void file_requests();
  void move_superseded_files();

  fs::path path_;
  Session& session_;
  std::optional<FileLock> lock_;
  /// The traces that are not yet written, by their run's position in the session.
  std::map<std::size_t, RunTraces> unwritten_;
  bool has_superseded_files_ = false;
  Stopwatch since_save_;
  double save_s_ = 0;
};

}  // namespace ecocompute
