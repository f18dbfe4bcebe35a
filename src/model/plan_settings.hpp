// The settings of a measurement, one row each. The flags of `measure`, the keys of a sweep's plan
// and of session.json, and what a resume or a sweep's cell must keep all come from this table.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/setting_table.hpp"
#include "model/plan.hpp"

namespace ecocompute {

/// The most that the load client can send. It runs on one thread, and each request in flight takes
/// one of the 28,232 local ports that Linux has by default.
inline constexpr int kMostRequestsPerS = 10'000;
inline constexpr int kMostRequestsAtOnce = 10'000;

/// What a user asks to have measured. plan_from checks it as a whole and makes the Plan.
struct PlanRequest {
  /// The defaults, with each setting that has a field of its own. It has no arms yet.
  Plan plan;

  // These give the arms, in the forms that their flags describe.
  std::vector<std::string> precisions;
  std::optional<std::string> baseline;
  std::vector<std::string> arms;
  std::vector<std::string> arm_options;
  std::vector<std::string> arm_starts;
  std::vector<std::string> arm_models;

  bool quick = false;

  /// The names of the settings that the user chose. Any other may be fitted to the engine and the
  /// machine, or be taken from the session that is resumed.
  std::set<std::string> chosen;

  bool chose(const std::string& name) const { return chosen.contains(name); }
};

SettingTable plan_settings(PlanRequest& request);

/// The same rows for a Plan alone. Those that give the arms, and `quick`, have no field.
SettingTable plan_fields(Plan& plan);

/// The table as describe_settings gives it.
const SettingTable& described_plan_settings();

/// Texts of other settings are ignored. Throws a SettingError.
PlanRequest read_plan_request(const SettingTexts& texts);

/// `plan`, with the value of each of its fields that the request chose.
Plan with_chosen_settings(Plan plan, const PlanRequest& request);

/// The settings that --arm-option takes. Their rows have no fields.
const SettingTable& arm_option_keys();

/// `plan` with the arm's own options in place of its settings.
Plan plan_for_arm(Plan plan, const Arm& arm);

/// Whether both arms are run by the same program, and so must show the same stack.
bool share_engine(const Plan& plan, const Arm& one, const Arm& other);

}  // namespace ecocompute
