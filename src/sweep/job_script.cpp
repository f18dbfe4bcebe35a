#include "sweep/job_script.hpp"

#include <fmt/format.h>

#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/paths.hpp"
#include "sweep/sbatch_options.hpp"

namespace ecocompute {
namespace {

struct Reserved {
  std::string_view name;
  std::string_view letter;
  const char* remedy;
};

constexpr std::array<Reserved, 6> kReserved{{
    {"--array", "-a", "The sweep makes the array; --max-parallel limits it."},
    {"--wrap", "", "The sweep writes the script."},
    {"--wait", "-W", "The sweep waits by itself, unless --detach is given."},
    {"--output", "-o", "Each task's output goes under slurm/ in --out."},
    {"--error", "-e", "Each task's output goes under slurm/ in --out."},
    {"--chdir", "-D", "Jobs run in the folder that the sweep is started from."},
}};

}  // namespace

void check_sbatch_options(const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    if (!trim(option).starts_with('-') || contains(option, "\n") || printable(option) != option) {
      throw usage_error(fmt::format("'{}' is not an option of sbatch", option),
                        "Write it on one line, with its dashes: --sbatch=--partition=gpu");
    }
  }
  std::vector<std::string> saved = options;
  take_exported_secrets(saved);
  for (const SbatchOption& option : parse_sbatch_options(options)) {
    for (const auto& [name, letter, remedy] : kReserved) {
      if (option.is(name, letter)) {
        throw usage_error(fmt::format("a sweep cannot pass {} to sbatch", name), remedy);
      }
    }
  }
}

std::string job_script(const fs::path& array_folder, const fs::path& out,
                       const std::vector<std::string>& options, bool check_fit, const Env& env) {
  // Of two #SBATCH lines the later wins, so the user's follow ours. Their --gres is kept in the
  // last.
  std::string script = "#!/bin/sh\n#SBATCH --job-name=ecocompute --nodes=1 --requeue\n";
  for (const std::string& option : options) script += fmt::format("#SBATCH {}\n", trim(option));
  if (const auto gres = gres_for_job(options, env))
    script += "#SBATCH --gres=" + one_line(*gres) + "\n";
  return script + fmt::format(
                      "cell=$(sed -n \"$((SLURM_ARRAY_TASK_ID + 1))p\" {})\n"
                      "exec {} sweep {} --out {} --slurm --cell \"$cell\"{}\n",
                      shell_quote((array_folder / kJobCellsName).string()),
                      shell_quote(executable_path().string()),
                      shell_quote((array_folder / kJobPlanName).string()),
                      shell_quote(out.string()), check_fit ? "" : " --ignore-fit");
}

}  // namespace ecocompute
