#include "sweep/job_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/paths.hpp"

namespace ecocompute {
namespace {

struct Reserved {
  std::string_view name;
  std::string_view letter;
  const char* remedy;
};

constexpr std::array<Reserved, 7> kReserved{{
    {"--array", "-a", "The sweep makes the array; --max-parallel limits it."},
    {"--wrap", "", "The sweep writes the script."},
    {"--wait", "-W", "The sweep waits by itself, unless --detach is given."},
    {"--output", "-o", "Each task's output goes under slurm/ in --out."},
    {"--error", "-e", "Each task's output goes under slurm/ in --out."},
    {"--chdir", "-D", "Jobs run in the folder that the sweep is started from."},
    {"--clusters", "-M", "Set SLURM_CLUSTERS instead, which squeue follows too."},
}};

std::vector<std::string> words_of(const std::vector<std::string>& options) {
  std::vector<std::string> words;
  for (const std::string& option : options) {
    for (std::string& word : split(option, ' ')) words.push_back(std::move(word));
  }
  return words;
}

bool asks_for_gpus(const std::vector<std::string>& options) {
  const auto asks = [](const std::string& word) {
    return word.starts_with("--gpus") || word.starts_with("-G") || word == "--gres" ||
           word.starts_with("--gres=");
  };
  constexpr std::array variables{"SBATCH_GRES", "SBATCH_GPUS", "SBATCH_GPUS_PER_NODE",
                                 "SBATCH_GPUS_PER_TASK"};
  return std::ranges::any_of(words_of(options), asks) ||
         std::ranges::any_of(variables,
                             [](auto name) { return environment_variable(name).has_value(); });
}

}  // namespace

void check_sbatch_options(const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    if (!trim(option).starts_with('-') || contains(option, "\n") || printable(option) != option) {
      throw usage_error(fmt::format("'{}' is not an option of sbatch", option),
                        "Write it on one line, with its dashes: --sbatch=--partition=gpu");
    }
  }
  for (const std::string& word : words_of(options)) {
    for (const auto& [name, letter, remedy] : kReserved) {
      if (word.substr(0, word.find('=')) == name || (!letter.empty() && word.starts_with(letter))) {
        throw usage_error(fmt::format("a sweep cannot pass {} to sbatch", name), remedy);
      }
    }
  }
}

std::string job_script(const fs::path& array_folder, const fs::path& out,
                       const std::vector<std::string>& options, bool check_fit,
                       const std::optional<fs::path>& program) {
  // Of two #SBATCH lines the later wins, so the user's come last.
  std::string script = "#!/bin/sh\n#SBATCH --job-name=ecocompute --nodes=1 --requeue\n";
  if (!asks_for_gpus(options)) script += "#SBATCH --gres=gpu:1\n";
  for (const std::string& option : options) script += fmt::format("#SBATCH {}\n", trim(option));
  return script + fmt::format(
                      "cell=$(sed -n \"$((SLURM_ARRAY_TASK_ID + 1))p\" {})\n"
                      "exec {} sweep {} --out {} --slurm --cell \"$cell\"{}\n",
                      shell_quote((array_folder / kJobCellsName).string()),
                      shell_quote(program.value_or(executable_path()).string()),
                      shell_quote((array_folder / kJobPlanName).string()),
                      shell_quote(out.string()), check_fit ? "" : " --ignore-fit");
}

}  // namespace ecocompute
