// The settings of a measurement, one row each. The flags of `measure`, the keys of a sweep's plan
// and of session.json, and what a resume or a sweep's cell must keep all come from this table.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/arguments.hpp"
#include "core/plan.hpp"

namespace ecocompute {

/// What a setting bears on. All but `patience` change figures.
enum class Bearing {
  /// What is fetched, installed or converted.
  preparation,
  /// Like it, but names something, such as a card or a text, that is then known by what it is.
  choice,
  workload,
  patience,
};

/// Its type, and by Plan's initializers its default. None for a setting that sets several fields.
using PlanField =
    std::variant<std::monostate, bool Plan::*, int Plan::*, std::uint32_t Plan::*, double Plan::*,
                 std::string Plan::*, std::optional<int> Plan::*, std::optional<double> Plan::*,
                 std::optional<std::string> Plan::*, std::vector<int> Plan::*,
                 std::vector<std::string> Plan::*, std::vector<double> Plan::*>;

struct PlanSetting {
  /// "{}" in its help stands for the default.
  Flag flag;
  Bearing bearing = Bearing::workload;
  PlanField field;
  /// The range of a number.
  double least = 0;
  double most = 0;
  /// Its key in session.json, where that is not the flag's name with _ for -.
  const char* saved_as = nullptr;

  std::string key() const;
};

const std::vector<PlanSetting>& plan_settings();

/// Sets the field of each setting that `arguments` has. Throws a usage error.
void apply_settings(const Arguments& arguments, Plan& plan);

/// The keys of --arm-option, as flags without their dashes.
const std::vector<Flag>& arm_options();

/// `plan` with the arm's own options in place of its settings.
Plan plan_for_arm(Plan plan, const Arm& arm);

/// Whether both arms are run by the same program, and so must show the same stack.
bool share_engine(const Plan& plan, const Arm& one, const Arm& other);

}  // namespace ecocompute
