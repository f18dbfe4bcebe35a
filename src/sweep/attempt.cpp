#include "sweep/attempt.hpp"

#include <sys/utsname.h>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "io/sha256.hpp"
#include "report/document.hpp"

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
    const std::string node = find_string(json, "node").value_or("");
    return Attempt{.node = node,
                   .node_alias = find_string(json, "node_alias").value_or(node),
                   .boot = find_string(json, "boot").value_or(""),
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

}  // namespace ecocompute
