#include "sweep/plan_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/model.hpp"
#include "catalog/synthetic_model.hpp"
#include "engine/transformers/stack_choice.hpp"
#include "formats/document.hpp"
#include "formats/redaction.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

constexpr int kMostSessions = 1000;

struct Assignment {
  const Setting* flag = nullptr;
  /// Empty for a flag that is left out.
  std::vector<std::string> values;
  /// Where it stands in the file.
  std::string path;
};

/// What one item of a matrix's list sets.
using MatrixItem = std::vector<Assignment>;
using MatrixAxis = std::vector<MatrixItem>;

/// The keys at the top of a plan that are about the sweep as a whole.
SettingTable sweep_settings(SweepPlan& plan) {
  return {
      {.name = "sessions", .value_name = "N", .field = &plan.sessions, .range = {1, kMostSessions}},
      {.name = "restart_between_sessions", .field = &plan.restart_between_sessions},
      {.name = "dataset", .value_name = "DOI", .field = &plan.dataset},
      {.name = "sbatch", .value_name = "OPTIONS", .field = &plan.sbatch}};
}

std::vector<std::string> sweep_keys() {
  std::vector<std::string> keys{"matrix"};
  for (const Setting& setting : describe_settings(sweep_settings)) keys.push_back(setting.key());
  return keys;
}

bool is_sweep_key(const std::string& key) { return std::ranges::count(sweep_keys(), key) > 0; }

const Setting* find_plan_flag(const std::string& key) {
  return find_setting(described_plan_settings(), key);
}

std::string remedy_for_key(const std::string& key) {
  if (is_sweep_key(key)) return "It belongs at the top of the plan, outside the matrix.";
  if (key == "out" || key == "json") return "Give --" + key + " on the command line.";
  if (key == "verbose")
    return "Leave it out. Each cell's log.txt and report.html have the details.";
  if (key == "resume") return "Leave it out, because a sweep always continues where it stopped.";
  std::vector<std::string> keys = sweep_keys();
  for (const Setting& flag : described_plan_settings()) keys.push_back(flag.key());
  const auto likely = closest_match(key, keys);
  return likely ? "Did you mean " + *likely + "?"
                : "The keys are the flags that `ecocompute measure --help` lists, with an "
                  "underscore for each hyphen.";
}

/// The assignment that `error` is about: the first whose setting it names, or else one whose value
/// it quotes. What is left is most likely about the arms.
const Assignment* culprit(const std::vector<const Assignment*>& assignments, const Error& error) {
  const std::vector<std::string> named = settings_at_fault(error);
  const std::string cause = lower(error.what());
  const auto first = std::ranges::min_element(assignments, {}, [&](const Assignment* assignment) {
    const std::string& name = assignment->flag->name;
    const bool is_quoted = std::ranges::any_of(assignment->values, [&](const std::string& value) {
      return value.size() > 1 && contains(cause, lower(value));
    });
    return std::tuple(std::ranges::find(named, name) - named.begin(), !is_quoted,
                      name != "precision" && name != "arm");
  });
  return first == assignments.end() ? nullptr : *first;
}

void remove_secrets_from_plan(Json& value, const std::string& key) {
  if (value.is_object()) {
    for (const auto& [name, member] : value.items()) remove_secrets_from_plan(member, name);
  } else if (value.is_array()) {
    for (Json& item : value) remove_secrets_from_plan(item, key);
  } else if (const Setting* flag = find_plan_flag(key); flag != nullptr && value.is_string()) {
    value = setting_without_secrets(flag->name, value.get<std::string>());
  }
}

class PlanReader {
 public:
  PlanReader(const fs::path& path, const Env& env)
      : env_(env), origin_(path.string()), document_(open_document(path)) {}

  SweepPlan read() {
    const Json& root = document_.value;
    if (!root.is_object()) {
      refuse("", "this is not a plan", "Write KEY: VALUE lines, such as `precision: [NF4, INT8]`.");
    }
    for (const auto& [key, value] : root.items()) {
      if (!is_sweep_key(key) && key != kEarlierNamesKey)
        common_.push_back(read_assignment(key, value, key));
    }
    read_sweep_keys();
    read_matrix(find(root, "matrix"));
    expand();
    for (Cell& cell : plan_.cells)
      cell.name = find_string(find(root, kEarlierNamesKey), cell.name).value_or(cell.name);
    plan_.source = root;
    plan_.source.erase("sbatch");
    remove_secrets_from_plan(plan_.source, {});
    return std::move(plan_);
  }

 private:
  std::string place(const std::string& path) const {
    const auto line = document_.find_line(path);
    return line ? fmt::format("{}, line {}", origin_, *line) : origin_;
  }

  [[noreturn]] void refuse(const std::string& path, const std::string& cause,
                           const std::string& remedy) const {
    throw invalid_input(place(path) + ": " + cause, remedy);
  }

  [[noreturn]] void refuse(const std::string& path, const Error& error) const {
    const Error in_keys = respelt(error, as_key);
    refuse(path, in_keys.what(), in_keys.remedy());
  }

  Assignment read_assignment(const std::string& key, const Json& value,
                             const std::string& path) const {
    const Setting* flag = find_plan_flag(key);
    if (flag == nullptr)
      refuse(path, "unknown key '" + excerpt(key, 60) + "'", remedy_for_key(key));
    if (value.is_array() && !flag->is_repeatable()) {
      refuse(path, key + " takes one value, not a list",
             "To measure once with each value, put the list under `matrix`.");
    }
    try {
      Assignment assignment{flag, texts_from_json(*flag, value), path};
      // `measure` would only refuse these names once it has an engine.
      for (const std::string& name : assignment.values) {
        if (key == "stack") published_stack(name);
        if (key == "model" && is_synthetic(name)) synthetic_model(name);
      }
      return assignment;
    } catch (const Error& error) {
      refuse(path, error);
    }
  }

  void read_sweep_keys() {
    for (const Setting& setting : sweep_settings(plan_)) {
      try {
        apply_json(setting, find(document_.value, setting.key()));
      } catch (const Error& error) {
        refuse(setting.key(), error);
      }
    }
  }

  /// An axis with a flag's name lists its values; any other lists groups of keys.
  MatrixAxis read_axis(const std::string& name, const Json& items) const {
    const std::string path = "matrix/" + name;
    const bool grouped = find_plan_flag(name) == nullptr && items.is_array() &&
                         std::ranges::any_of(items, &Json::is_object);
    if (!grouped && !items.is_array()) return {{read_assignment(name, items, path)}};
    if (items.empty())
      refuse(path, name + " has an empty list", "Add a value to the list, or leave the key out.");
    if (!grouped && find_plan_flag(name) == nullptr) read_assignment(name, items, path);
    MatrixAxis axis;
    for (const Json& item : items) {
      const std::string item_path = fmt::format("{}/{}", path, axis.size());
      axis.push_back(grouped ? read_group(item, item_path)
                             : MatrixItem{read_assignment(name, item, item_path)});
    }
    return axis;
  }

  MatrixItem read_group(const Json& group, const std::string& path) const {
    if (!group.is_object()) {
      refuse(path, "this list mixes groups of keys with plain values",
             "Write each item as {KEY: VALUE, ...}.");
    }
    MatrixItem choice;
    for (const auto& [key, value] : group.items()) {
      choice.push_back(read_assignment(key, value, fmt::format("{}/{}", path, key)));
    }
    return choice;
  }

  void read_matrix(const Json& matrix) {
    if (!matrix.is_null() && !matrix.is_object()) {
      refuse(
          "matrix", "matrix must hold keys, each with a list of values",
          "Under `matrix:`, write lines such as `batch_size: [1, 8]`, without a dash before them.");
    }
    std::size_t count = plan_.sessions;
    for (const auto& [name, items] : matrix.items()) {
      note_varied(axes_.emplace_back(read_axis(name, items)));
      count *= axes_.back().size();
      if (count > kMostSweepCells) {
        throw unreadable_input(
            fmt::format("{}: the plan has more than {} cells (combinations of settings)",
                        place("matrix/" + name), kMostSweepCells),
            "Shorten its lists, or split it into several plans.");
      }
    }
  }

  void note_varied(const MatrixAxis& axis) {
    const std::size_t by_earlier_axes = plan_.varied.size();
    for (const MatrixItem& choice : axis) {
      for (const Assignment& assignment : choice) {
        const std::string& name = assignment.flag->name;
        const std::size_t position = std::ranges::find(plan_.varied, name) - plan_.varied.begin();
        if (position < by_earlier_axes) {
          refuse(assignment.path, "two lists of the matrix set " + as_key(name),
                 "Set it in only one of them.");
        }
        if (position == plan_.varied.size()) plan_.varied.push_back(name);
      }
    }
  }

  Cell cell_at(const std::vector<std::size_t>& position) const {
    std::map<std::string, const Assignment*> winners;
    for (const Assignment& assignment : common_) winners[assignment.flag->name] = &assignment;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      for (const Assignment& assignment : axes_[axis][position[axis]]) {
        winners[assignment.flag->name] = &assignment;
      }
    }
    SettingTexts settings;
    std::vector<const Assignment*> used;
    for (const auto& [name, assignment] : winners) {
      if (assignment->values.empty()) continue;
      settings[name] = assignment->values;
      used.push_back(assignment);
    }
    try {
      return make_cell(std::move(settings), env_);
    } catch (const Error& error) {
      const Assignment* cause = culprit(used, error);
      refuse(cause != nullptr ? cause->path : "", error);
    }
  }

  /// Counts like an odometer; false once it has gone round.
  bool advance(std::vector<std::size_t>& position) const {
    for (std::size_t axis = axes_.size(); axis-- > 0;) {
      if (++position[axis] < axes_[axis].size()) return true;
      position[axis] = 0;
    }
    return false;
  }

  void expand() {
    std::set<std::string> names;
    std::size_t repeated = 0;
    std::vector<std::size_t> position(axes_.size());
    for (bool more = true; more; more = advance(position)) {
      Cell cell = cell_at(position);
      if (names.insert(cell.name).second) {
        plan_.cells.push_back(std::move(cell));
      } else {
        ++repeated;
      }
    }
    if (repeated > 0) {
      plan_.warnings.push_back(
          fmt::format("{}: the matrix gives some combinations of settings more than once, so the "
                      "sweep leaves out {} of them. To repeat the whole plan, set `sessions`.",
                      place("matrix"), repeated));
    }
    for (int session = 2; session <= plan_.sessions; ++session) {
      for (std::size_t cell = 0; cell < names.size(); ++cell) {
        plan_.cells.push_back(in_session(plan_.cells[cell], session));
      }
    }
  }

  const Env& env_;
  std::string origin_;
  Document document_;
  std::vector<Assignment> common_;
  std::vector<MatrixAxis> axes_;
  SweepPlan plan_;
};

}  // namespace

SweepPlan read_sweep_plan(const fs::path& path, const Env& env) {
  return PlanReader(path, env).read();
}

}  // namespace ecocompute
