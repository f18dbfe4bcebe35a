#include "sweep/cell_status.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/parallel.hpp"
#include "base/privacy/secrets.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "formats/document.hpp"
#include "formats/session_file.hpp"
#include "sweep/cell_inputs.hpp"

namespace ecocompute {
namespace {

constexpr const char* kFormat = "ecocompute-cell/1";

std::string read_if_allowed(const char* path) {
  try {
    return read_bytes(path);
  } catch (const Error&) {
    return {};
  }
}

/// A rented instance is often a container, whose restart leaves the kernel running.
std::string first_process_start() {
  constexpr std::size_t position_after_name = 19;  // field 22 in proc(5)
  const std::string status = read_if_allowed("/proc/1/stat");
  const auto fields = split(status.substr(status.rfind(')') + 1), ' ');
  return fields.size() > position_after_name ? fields[position_after_name] : "";
}

std::optional<std::string> slurm_job(const Env& env) {
  const auto array = env.variable("SLURM_ARRAY_JOB_ID");
  const auto task = env.variable("SLURM_ARRAY_TASK_ID");
  return array && task ? *array + "_" + *task : env.variable("SLURM_JOB_ID");
}

}  // namespace

Attempt attempt_here(const Env& env) {
  utsname system{};
  ::uname(&system);
  const std::string boot =
      read_if_allowed("/proc/sys/kernel/random/boot_id") + first_process_start();
  return {.node = system.nodename,
          .node_alias = "node-" + sha256(system.nodename).substr(0, 8),
          .boot = "boot-" + sha256(boot).substr(0, 8),
          .slurm_job = slurm_job(env)};
}

std::optional<Attempt> read_attempt(const fs::path& cell_folder) {
  try {
    const Json json = read_document(cell_folder / kAttemptFileName);
    if (find_string(json, "format") != kFormat) return std::nullopt;
    Fingerprints models;
    for (const auto& [file, print] : find(json, "models").items()) {
      if (print.is_string()) models[file] = print.get<std::string>();
    }
    const std::string node = string_or_empty(json, "node");
    return Attempt{.node = node,
                   .node_alias = find_string(json, "node_alias").value_or(node),
                   .boot = string_or_empty(json, "boot"),
                   .slurm_job = find_string(json, "slurm_job"),
                   .error = find_string(json, "error"),
                   .dropped = find_string(json, "dropped"),
                   .models = std::move(models)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_attempt(const fs::path& cell_folder, const Attempt& attempt) {
  write_atomically(cell_folder / kAttemptFileName, to_text({{"format", kFormat},
                                                            {"node", attempt.node},
                                                            {"node_alias", attempt.node_alias},
                                                            {"boot", attempt.boot},
                                                            {"slurm_job", attempt.slurm_job},
                                                            {"error", attempt.error},
                                                            {"dropped", attempt.dropped},
                                                            {"models", attempt.models}}));
}

namespace {

std::string first_failure(const Session& session) {
  const auto run = std::ranges::find_if_not(session.runs, &Run::ok);
  if (run == session.runs.end()) return "some repeats have no result for one of the formats";
  return fmt::format("the run of {} in repeat {} failed: {}", run->arm, run->repeat,
                     run->error.value_or(""));
}

}  // namespace

const char* name_of(CellState state) {
  switch (state) {
    case CellState::complete:
      return "complete";
    case CellState::partial:
      return "partial";
    case CellState::failed:
      return "failed";
    case CellState::dropped:
      return "dropped";
    case CellState::queued:
      return "queued";
    case CellState::awaiting_restart:
      return "awaiting_restart";
    case CellState::pending:
      break;
  }
  return "pending";
}

void CellStatus::set(CellState new_state, const std::string& new_reason) {
  state = new_state;
  reason = without_secrets(new_reason);
}

void CellStatus::fail(const std::string& why) {
  const bool has_runs = session && std::ranges::any_of(session->runs, &Run::ok);
  set(has_runs ? CellState::partial : CellState::failed, why);
}

CellStatus read_cell_status(const Cell& cell, const fs::path& out) {
  const fs::path folder = out / cell.name;
  CellStatus status{.cell = &cell};
  if (fs::exists(folder / kAttemptFileName)) status.attempt = read_attempt(folder);
  try {
    if (fs::exists(folder / kSessionFileName))
      status.session = read_session(folder / kSessionFileName);
  } catch (const Error& error) {
    status.fail(error.what());
    return status;
  }
  const auto& session = status.session;
  const auto& attempt = status.attempt;
  if (const auto change =
          session ? changed_input(*session, cell.plan, attempt ? attempt->models : Fingerprints())
                  : std::nullopt) {
    status.session.reset();
    status.outdated = true;
    status.reason = *change;
  }
  if (session && session->status == SessionStatus::complete) {
    status.state = CellState::complete;
  } else if (attempt && attempt->dropped) {
    status.set(CellState::dropped, *attempt->dropped);
  } else if (attempt && attempt->error) {
    status.fail(*attempt->error);
  } else if (session && session->finished_utc) {
    status.fail(first_failure(*session));
  } else if (session) {
    status.set(CellState::partial, "it has not ended");
  }
  return status;
}

void reread_cell_statuses(const std::vector<CellStatus*>& statuses, const fs::path& out) {
  run_in_parallel(statuses.size(), [&](std::size_t index) {
    *statuses[index] = read_cell_status(*statuses[index]->cell, out);
  });
}

}  // namespace ecocompute
