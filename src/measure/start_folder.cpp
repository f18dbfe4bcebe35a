#include "measure/start_folder.hpp"

#include <algorithm>
#include <string>
#include <system_error>
#include <vector>

#include "base/file/user_file.hpp"
#include "base/process/shell_line.hpp"

namespace ecocompute {
namespace {

constexpr const char* kStartFolderFileName = ".start-folder";

/// Each text of the plan that may be a relative path: whole values, and the words of commands.
std::vector<fs::path> possible_relative_paths(const Plan& plan) {
  std::vector<std::optional<std::string>> texts{plan.model, plan.python, plan.worker_cmd,
                                                plan.sensor_cmd};
  for (const Arm& arm : plan.arms) {
    texts.insert(texts.end(),
                 {arm.value, arm.start_command, arm.option("python"), arm.option("worker_cmd")});
  }
  std::vector<fs::path> paths;
  for (const auto& text : texts) {
    if (!text) continue;
    paths.emplace_back(*text);
    const ShellLine line(*text);
    std::size_t begin = 0;
    for (std::size_t at = 0; at <= line.text().size(); ++at) {
      // A path may follow the = of a flag.
      if (at < line.text().size() && !line.ends_word(at) && line.text()[at] != '=') continue;
      paths.emplace_back(line.text().substr(begin, at - begin));
      begin = at + 1;
    }
  }
  std::erase_if(paths, [](const fs::path& path) { return path.empty() || path.is_absolute(); });
  return paths;
}

bool path_is_there(const fs::path& path) {
  std::error_code not_there;
  return fs::exists(path, not_there);
}

}  // namespace

void make_input_paths_absolute(Plan& plan) {
  for (auto* path : {&plan.prompts, &plan.quality_text, &plan.workload}) {
    if (*path) *path = fs::absolute(**path).string();
  }
}

void remember_start_folder(const Plan& plan, const fs::path& session_folder) {
  if (std::ranges::none_of(possible_relative_paths(plan), path_is_there)) return;
  const fs::path file = session_folder / kStartFolderFileName;
  create_private_file(file);
  write_atomically(file, fs::current_path().string());
}

StartFolder::StartFolder(const Plan& plan, const fs::path& session_folder, const Env& env) {
  const fs::path file = session_folder / kStartFolderFileName;
  if (!path_is_there(file)) return;
  const fs::path start = read_bytes(file);
  const auto is_only_there = [&](const fs::path& path) {
    return !path_is_there(path) && path_is_there(start / path);
  };
  if (std::ranges::none_of(possible_relative_paths(plan), is_only_there)) return;
  env.note("Relative paths are taken from " + start.string() + ", where the measurement began.");
  to_return_to_ = fs::current_path();
  fs::current_path(start);
}

StartFolder::~StartFolder() {
  std::error_code gone;
  if (to_return_to_) fs::current_path(*to_return_to_, gone);
}

}  // namespace ecocompute
