#include "sweep/slurm_client.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/child_process.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

/// A busy controller answers slowly, and sbatch retries for two minutes when the queue is full.
constexpr double kPatienceS = 300;
constexpr std::size_t kDefaultMaxArraySize = 1001;

std::vector<std::string> output_of(const std::string& program, const Command& command,
                                   const std::string& remedy) {
  ChildProcess child(command);
  child.close_input();
  std::vector<std::string> lines;
  while (auto line = child.read_line(kPatienceS)) lines.push_back(std::move(*line));
  if (child.exit_code() == 0) return lines;
  throw measurement_failed(
      fmt::format("{} {}{}", program, child.describe_exit(), child.last_words()), remedy);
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

}  // namespace

bool SlurmTask::ended() const {
  constexpr std::array<std::string_view, 9> ends{"COMPLETED", "CANCELLED", "FAILED",
                                                 "TIMEOUT",   "NODE_FAIL", "PREEMPTED",
                                                 "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  return std::ranges::find(ends, state) != ends.end();
}

bool slurm_is_installed() { return find_program("sbatch") && find_program("squeue"); }

std::vector<SlurmTask> list_slurm_tasks() {
  // A filter that the user keeps in the environment would hide jobs, which would then seem ended.
  Command command{{"env"}};
  for (const char* filter :
       {"ACCOUNT", "LICENSES", "NAMES", "PARTITION", "QOS", "STATES", "FORMAT2"}) {
    command.arguments.insert(command.arguments.end(), {"-u", fmt::format("SQUEUE_{}", filter)});
  }
  command.arguments.insert(command.arguments.end(),
                           {"squeue", "--noheader", "--array", "--all", "--states=all",
                            fmt::format("--user={}", ::getuid()), "--format=%F\t%K\t%T\t%r\t%o"});
  std::vector<SlurmTask> tasks;
  for (const std::string& line : output_of("squeue", command, "Check that `squeue` works here.")) {
    if (auto task = parse_task(line)) tasks.push_back(std::move(*task));
  }
  return tasks;
}

std::size_t largest_slurm_array() {
  std::size_t largest = kDefaultMaxArraySize;
  if (!find_program("scontrol")) return largest;
  std::optional<std::size_t> most_tasks;
  for (const std::string& line :
       output_of("scontrol", {{"scontrol", "show", "config"}}, "Check that Slurm works here.")) {
    if (const auto size = number_after(line, "MaxArraySize")) largest = *size;
    if (const auto tasks = number_after(line, "max_array_tasks")) most_tasks = tasks;
  }
  largest = std::min(largest, most_tasks.value_or(largest));
  if (largest > 0) return largest;
  throw measurement_failed("this cluster has job arrays switched off",
                           "Run the sweep without --slurm, inside a job of your own.");
}

long long submit_to_slurm(const std::vector<std::string>& options, const fs::path& script) {
  Command command{{"env", "-u", "SBATCH_WAIT", "sbatch", "--parsable"}};
  command.arguments.insert(command.arguments.end(), options.begin(), options.end());
  command.arguments.push_back(script.string());
  const auto lines =
      output_of("sbatch", command, "Correct the sbatch options, then run the same command again.");
  // "JOB" or "JOB;CLUSTER", after whatever the site's plugins print.
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (const auto job = parse_number(line->substr(0, line->find(';')))) {
      return static_cast<long long>(*job);
    }
  }
  throw measurement_failed("sbatch named no job", "Leave out options such as --test-only.");
}

}  // namespace ecocompute
