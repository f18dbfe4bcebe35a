#include "sweep/slurm/job_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/env.hpp"
#include "base/error.hpp"
#include "base/privacy/secret_search.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "model/plan_settings.hpp"
#include "sweep/cell_inputs.hpp"

namespace ecocompute {
namespace {

/// The option's last value in `lines`, or else that of its environment variable, such as
/// SBATCH_GPUS_PER_NODE for "--gpus-per-node".
std::optional<std::string> option_value(const std::vector<std::string>& lines, const Env& env,
                                        const std::string& name, std::string_view letter = {}) {
  auto value = env.variable("SBATCH_" + upper(replace_all(name.substr(2), "-", "_")));
  for (const SbatchOption& option : parse_sbatch_options(lines)) {
    if (option.is(name, letter)) value = option.value;
  }
  return value;
}

/// Whether one of `names` is in a list such as "lscratch:50,gpu:a100:1" or "cpu=4,gres/gpu=1".
bool lists_resource(const std::string& list, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(split(lower(list), ','), [&](std::string item) {
    if (item.starts_with("gres/") || item.starts_with("gres:")) item.erase(0, 5);
    return std::ranges::count(names, item.substr(0, item.find_first_of(":="))) > 0;
  });
}

}  // namespace

bool SbatchOption::is(std::string_view long_name, std::string_view letter) const {
  // These are whole options themselves, and so short for no other.
  const bool whole = name == "--mem" || name == "--gpus";
  return name == long_name || name == letter ||
         (name.size() >= 4 && !whole && long_name.starts_with(name));
}

std::vector<SbatchOption> parse_sbatch_options(const std::vector<std::string>& lines) {
  std::vector<SbatchOption> options;
  for (const std::string& line : lines) {
    std::vector<std::string> words(1);
    char quote = 0;
    for (const char c : line) {
      if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
        quote = quote == 0 ? c : '\0';
      } else if (quote == 0 && (c == ' ' || c == '\t')) {
        words.emplace_back();
      } else {
        words.back() += c;
      }
    }
    for (const std::string& word : words) {
      if (word.starts_with("--")) {
        const std::size_t equals = std::min(word.find('='), word.size());
        options.push_back({word.substr(0, equals), word.substr(std::min(equals + 1, word.size()))});
      } else if (word.size() > 1 && word[0] == '-') {
        options.push_back({word.substr(0, 2), word.substr(2)});
      } else if (!options.empty() && options.back().value.empty()) {
        options.back().value = word;
      }
    }
  }
  return options;
}

std::map<std::string, std::string> take_exported_secrets(std::vector<std::string>& lines) {
  std::map<std::string, std::string> secrets;
  for (std::string& line : lines) {
    for (const SbatchOption& option : parse_sbatch_options({line})) {
      for (const std::string& item : split(option.is("--export") ? option.value : "", ',')) {
        const std::string name = item.substr(0, item.find('='));
        const std::string value = item.substr(std::min(name.size() + 1, item.size()));
        if (!is_secret(name, value) && find_secrets(value).empty()) continue;
        secrets[name] = accept_secret(value, name);
        for (const char* quote : {"", "'", "\""})
          line = replace_all(line, fmt::format("{0}={2}{1}{2}", name, value, quote), name);
      }
    }
    if (find_secrets(line).empty()) continue;
    throw usage_error(
        "an option of sbatch holds a key or a password, which would be saved in the job's script",
        "Export it as an environment variable instead. The jobs inherit your environment.");
  }
  return secrets;
}

std::optional<std::string> gres_for_job(const std::vector<std::string>& lines, const Env& env) {
  const auto has_gpu = [](const std::optional<std::string>& list) {
    return lists_resource(list.value_or(""), {"gpu", "shard", "mps"});
  };
  auto gres = option_value(lines, env, "--gres");
  if (gres == "none" || has_gpu(gres) || has_gpu(option_value(lines, env, "--tres-per-task")) ||
      option_value(lines, env, "--gpus", "-G") || option_value(lines, env, "--gpus-per-node") ||
      option_value(lines, env, "--gpus-per-task") ||
      option_value(lines, env, "--gpus-per-socket")) {
    return gres;
  }
  return gres ? *gres + ",gpu:1" : "gpu:1";
}

std::string clusters_named(const std::vector<std::string>& lines, const Env& env) {
  return option_value(lines, env, "--clusters", "-M")
      .value_or(env.variable("SLURM_CLUSTERS").value_or(""));
}

std::vector<std::string> resource_options(std::span<const Task> tasks,
                                          const std::vector<std::string>& lines, const Env& env) {
  // The engine keeps one CPU busy even on a card, and the meter must not wait for it.
  int cpus = 2;
  constexpr double runtime_gb = 8;
  // Memory is a hard cap, so a guess could kill a job that the default would let run.
  bool sizes_known = true;
  std::int64_t bytes = 0;
  for (const Task& task : tasks) {
    const Plan& plan = task.cell().plan;
    for (const Arm& arm : plan.arms) {
      cpus = std::max(cpus, plan_for_arm(plan, arm).threads.value_or(0));
      const auto weights = weight_bytes(plan, arm);
      sizes_known = sizes_known && weights;
      bytes = std::max(bytes, weights.value_or(0));
    }
  }
  std::vector<std::string> options;
  if (!option_value(lines, env, "--cpus-per-task", "-c") &&
      !option_value(lines, env, "--cpus-per-gpu") &&
      !lists_resource(option_value(lines, env, "--tres-per-task").value_or(""), {"cpu"})) {
    options.push_back(fmt::format("--cpus-per-task={}", cpus));
  }
  if (sizes_known && !option_value(lines, env, "--mem") && !env.variable("SBATCH_MEM_PER_NODE") &&
      !option_value(lines, env, "--mem-per-cpu") && !option_value(lines, env, "--mem-per-gpu")) {
    options.push_back(
        fmt::format("--mem={:.0f}G", std::ceil(runtime_gb + (static_cast<double>(bytes) / 1e9))));
  }
  return options;
}

namespace {

struct Reserved {
  std::string_view name;
  std::string_view letter;
  const char* remedy;
};

constexpr std::array<Reserved, 6> kReserved{{
    {"--array", "-a",
     "The sweep makes the job array itself. To limit how many jobs run at once, use "
     "--max-parallel."},
    {"--wrap", "", "The sweep writes the job's script itself."},
    {"--wait", "-W", "The sweep waits by itself, unless --detach is given."},
    {"--output", "-o", "Each job's output is saved under slurm/ in the sweep's folder."},
    {"--error", "-e", "Each job's output is saved under slurm/ in the sweep's folder."},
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
