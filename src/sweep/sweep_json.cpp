#include "sweep/sweep_json.hpp"

#include <algorithm>

#include "advice/advice_json.hpp"
#include "base/setting_error.hpp"

namespace ecocompute {
namespace {

Json settings_to_json(const SettingTexts& settings) {
  Json json = Json::object();
  for (const auto& [flag, values] : settings) {
    const Json one = values.front().empty() ? Json(true) : Json(values.front());
    json[as_key(flag)] = values.size() == 1 ? one : Json(values);
  }
  return json;
}

const char* overall_status(const std::vector<CellStatus>& statuses) {
  const auto count = [&](CellState state) {
    return std::ranges::count(statuses, state, &CellStatus::state);
  };
  const auto tried = std::ssize(statuses) - count(CellState::dropped);
  if (count(CellState::failed) == tried) return "failed";
  return count(CellState::complete) == tried ? "complete" : "partial";
}

void add_estimates(Json& json, const Sweep& sweep) {
  Json& cells = json["cells"];
  for (Json& cell : cells) cell["estimated_seconds"] = nullptr;
  for (const Task& task : sweep.tasks()) {
    cells[task.status - sweep.statuses().data()]["estimated_seconds"] =
        rounded(task.expected_seconds, 1);
  }
  json["estimated_seconds"] = rounded(expected_seconds(sweep.tasks(), sweep.parallelism()), 1);
}

void add_outcome(Json& json, const Sweep& sweep) {
  const Outcome& outcome = sweep.outcome();
  json["status"] = overall_status(sweep.statuses());
  json["results_csv"] = outcome.table.string();
  json["page"] = outcome.page ? Json(outcome.page->string()) : Json();
  json["slurm_jobs"] = sweep.live_jobs();
  Json& crossovers = json["crossovers"] = Json::array();
  for (const Crossover& crossover : outcome.crossovers)
    crossovers.push_back(crossover_to_json(crossover));
}

}  // namespace

Json cell_to_json(const CellStatus& status) {
  const Cell& cell = *status.cell;
  return {{"cell", cell.name},
          {"session", cell.session},
          {"settings", settings_to_json(cell.settings)},
          {"status", name_of(status.state)},
          {"reason", text_or_null(status.reason)}};
}

Json sweep_to_json(const Sweep& sweep, bool is_dry_run) {
  Json json{{"format", "ecocompute-sweep/1"}, {"dry_run", is_dry_run}};
  Json& cells = json["cells"] = Json::array();
  for (const CellStatus& status : sweep.statuses()) cells.push_back(cell_to_json(status));
  is_dry_run ? add_estimates(json, sweep) : add_outcome(json, sweep);
  return json;
}

}  // namespace ecocompute
