#include "sweep/slurm/client.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/process/child_process.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// A busy controller answers slowly, and sbatch retries for two minutes when the queue is full.
constexpr double kSlurmTimeoutS = 300;
constexpr std::size_t kDefaultMaxArraySize = 1001;

std::vector<std::string> run_slurm_command(const std::string& program, const Command& command,
                                           const std::string& remedy, const Env& env) {
  ChildProcess child(command, env);
  child.close_input();
  std::vector<std::string> lines;
  while (auto line = child.read_line(kSlurmTimeoutS)) lines.push_back(std::move(*line));
  if (child.exit_code() == 0) return lines;
  throw measurement_failed(fmt::format("{} {}{}", program, child.describe_exit(), child.log_tail()),
                           remedy);
}

/// The number that follows `name` and an equals sign, if `line` has one.
std::optional<std::size_t> number_after(const std::string& line, std::string_view name) {
  const std::size_t equals = line.find('=', line.find(name));
  if (equals == std::string::npos) return std::nullopt;
  return std::strtoull(line.substr(equals + 1).c_str(), nullptr, 10);
}

std::optional<SlurmTask> parse_task(std::string_view line) {
  std::array<std::string, 4> fields;
  for (std::string& field : fields) {
    const std::size_t end = line.find('\t');
    if (end == std::string_view::npos) return std::nullopt;
    field = line.substr(0, end);
    line.remove_prefix(end + 1);
  }
  const auto job = parse_number(fields[0]);
  const auto index = parse_number(fields[1]);
  if (!job || !index) return std::nullopt;
  return SlurmTask{static_cast<long long>(*job), static_cast<std::size_t>(*index), fields[2],
                   fields[3], line};
}

Command on_clusters(Command command, const std::string& clusters) {
  if (!clusters.empty()) command.arguments.push_back("--clusters=" + clusters);
  return command;
}

/// The array indices in a job id such as "12_3", or "12_[4-7,9%2]" for tasks that never started.
std::vector<std::size_t> indices_in(const std::string& id) {
  constexpr double most = 4e6;  // the largest MaxArraySize
  const std::size_t start = id.find_first_not_of('[', id.find('_') + 1);
  std::vector<std::size_t> indices;
  if (!contains(id, "_") || start == std::string::npos) return indices;
  for (const std::string& range : split(id.substr(start, id.find_first_of("%]") - start), ',')) {
    const auto first = parse_number(range.substr(0, range.find('-')));
    const auto last = parse_number(range.substr(range.find('-') + 1));
    if (!first || !last || *last > most) continue;
    for (auto i = static_cast<std::size_t>(*first); static_cast<double>(i) <= *last; ++i)
      indices.push_back(i);
  }
  return indices;
}

/// sbatch exits with 1 whatever the reason, so only its words tell.
std::optional<SlurmRefusal::Reason> reason_in(const std::string& words) {
  // sbatch names the limit, such as AssocMaxSubmitJobLimit, and then prints a general sentence that
  // mentions "job submit limit" whichever limit it was.
  const bool names_a_limit = contains(words, "error: QOS") || contains(words, "error: Assoc") ||
                             contains(words, "error: Max");
  if (contains(words, "SubmitJob") || (!names_a_limit && contains(words, "job submit limit"))) {
    return SlurmRefusal::Reason::too_many_jobs;
  }
  for (const char* mark : {"memory", "--mem", "cpu", "node configuration"}) {
    if (contains(lower(words), mark)) return SlurmRefusal::Reason::cpus_or_memory;
  }
  return std::nullopt;
}

}  // namespace

bool SlurmTask::ended() const {
  constexpr std::array<std::string_view, 9> ends{"COMPLETED", "CANCELLED", "FAILED",
                                                 "TIMEOUT",   "NODE_FAIL", "PREEMPTED",
                                                 "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  return std::ranges::find(ends, state) != ends.end();
}

bool slurm_is_installed(const Env& env) {
  return env.find_program("sbatch") && env.find_program("squeue");
}

std::vector<SlurmTask> list_slurm_tasks(const std::string& clusters, const Env& env) {
  // A filter that the user keeps in the environment would hide jobs, which would then seem ended.
  Command command{{"env", "-u", "SLURM_CLUSTERS"}};
  for (const char* filter :
       {"ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS", "STATES", "FORMAT2"}) {
    command.arguments.insert(command.arguments.end(), {"-u", fmt::format("SQUEUE_{}", filter)});
  }
  command.arguments.insert(command.arguments.end(),
                           {"squeue", "--noheader", "--array", "--all", "--states=all",
                            fmt::format("--user={}", ::getuid()), "--format=%F\t%K\t%T\t%r\t%o"});
  std::vector<SlurmTask> tasks;
  for (const std::string& line : run_slurm_command("squeue", on_clusters(command, clusters),
                                                   "Check that `squeue` works here.", env)) {
    if (auto task = parse_task(line)) tasks.emplace_back(std::move(*task)).clusters = clusters;
  }
  return tasks;
}

std::vector<SlurmTask> recall_slurm_tasks(long long job, const std::string& clusters,
                                          const Env& env) {
  // Without the variable, a long list of indices is cut.
  const Command command{{"sacct", "--noheader", "--parsable2", "--allocations",
                         fmt::format("--jobs={}", job), "--format=JobID,State"},
                        {{"SLURM_BITSTR_LEN", "0"}}};
  std::vector<SlurmTask> tasks;
  try {
    for (const std::string& line :
         run_slurm_command("sacct", on_clusters(command, clusters), "", env)) {
      const std::vector<std::string> fields = split(line, '|');
      if (fields.size() < 2 || contains(fields[0], ".")) continue;
      const std::string state = fields[1].substr(0, fields[1].find(' '));  // "CANCELLED by 1000"
      for (const std::size_t index : indices_in(fields[0])) {
        tasks.push_back({.job = job, .index = index, .state = state, .clusters = clusters});
      }
    }
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
  }
  std::erase_if(tasks, [](const SlurmTask& task) { return !task.ended(); });
  return tasks;
}

std::size_t largest_slurm_array(const std::string& clusters, const Env& env) {
  std::size_t largest = kDefaultMaxArraySize;
  if (!env.find_program("scontrol")) return largest;
  std::optional<std::size_t> most_tasks;
  // scontrol takes one cluster only.
  Command command =
      on_clusters({{"scontrol"}}, clusters == "all" ? "" : clusters.substr(0, clusters.find(',')));
  command.arguments.insert(command.arguments.end(), {"show", "config"});
  for (const std::string& line :
       run_slurm_command("scontrol", command, "Check that Slurm works here.", env)) {
    if (const auto size = number_after(line, "MaxArraySize")) largest = *size;
    if (const auto tasks = number_after(line, "max_array_tasks")) most_tasks = tasks;
  }
  largest = std::min(largest, most_tasks.value_or(largest));
  if (largest > 0) return largest;
  throw measurement_failed("this cluster has job arrays switched off",
                           "Run the sweep without --slurm, inside a job of your own.");
}

long long submit_to_slurm(const std::vector<std::string>& options, const fs::path& script,
                          const std::map<std::string, std::string>& environment, const Env& env) {
  // The script's --gres has the variable's, which would override it.
  Command command{{"env", "-u", "SBATCH_WAIT", "-u", "SBATCH_GRES", "sbatch", "--parsable"},
                  environment};
  command.arguments.insert(command.arguments.end(), options.begin(), options.end());
  command.arguments.push_back(script.string());
  std::vector<std::string> lines;
  try {
    lines = run_slurm_command("sbatch", command,
                              "Correct the sbatch options, then run the same command again.", env);
  } catch (const Error& error) {
    if (const auto reason = reason_in(error.what())) throw SlurmRefusal(error, *reason);
    throw;
  }
  // "JOB" or "JOB;CLUSTER", after whatever the site's plugins print.
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (const auto job = parse_number(line->substr(0, line->find(';')))) {
      return static_cast<long long>(*job);
    }
  }
  throw measurement_failed("sbatch named no job", "Leave out options such as --test-only.");
}

}  // namespace ecocompute
