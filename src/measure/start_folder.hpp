// Lets a session resume from any folder, although its plan has relative paths. The plan keeps a
// model's path as it was typed, since that is also its name in reports and in comparisons.
#pragma once

#include <optional>

#include "base/env.hpp"
#include "model/plan.hpp"

namespace ecocompute {

/// For the files of prompts, quality text and requests, whose paths name nothing.
void make_input_paths_absolute(Plan& plan);

/// If the plan names something by a relative path, notes the working folder in a private file of
/// the session's folder. No report or bundle includes that file.
void remember_start_folder(const Plan& plan, const fs::path& session_folder);

/// While this exists, the process works in the folder where the session began, if the plan names
/// something that is there and not here. Otherwise it changes nothing.
class StartFolder {
 public:
  StartFolder(const Plan& plan, const fs::path& session_folder, const Env& env);
  StartFolder(const StartFolder&) = delete;
  StartFolder& operator=(const StartFolder&) = delete;
  ~StartFolder();

 private:
  std::optional<fs::path> to_return_to_;
};

}  // namespace ecocompute
