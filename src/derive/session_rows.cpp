#include "derive/session_rows.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/text.hpp"
#include "formats/import/imported_rows.hpp"
#include "formats/measurement_json.hpp"
#include "formats/quality_fields.hpp"
#include "formats/redaction.hpp"
#include "formats/result_json.hpp"
#include "formats/session_file.hpp"

namespace ecocompute {
namespace {

/// A session may have others under it, as after `measure --out .`.
std::vector<fs::path> sessions_in_or_under(const fs::path& place) {
  std::vector<fs::path> sessions = find_sessions(place);
  if (sessions.front() == place && fs::is_directory(place))
    std::ranges::move(sessions_under(place), std::back_inserter(sessions));
  return sessions;
}

/// An object's keys get its name before them, an interval becomes two keys, and a list one text.
void add_flattened(const Json& values, const std::string& prefix, Json& row) {
  for (const auto& [key, value] : values.items()) {
    const std::string name = prefix + key;
    if (value.is_object()) {
      add_flattened(value, name + "_", row);
    } else if (key.ends_with("interval")) {
      row[name + "_low"] = value.is_array() ? value.at(0) : Json();
      row[name + "_high"] = value.is_array() ? value.at(1) : Json();
    } else if (value.is_array()) {
      std::string joined;
      for (const Json& item : value)
        joined += (joined.empty() ? "" : ";") + find_string(item, "").value_or(to_line(item));
      row[name] = joined;
    } else {
      row[name] = value;
    }
  }
}

/// The result as `list` gives it, and what else only its session knows of its conditions.
Json listed_cells(const Session& session, Measurement result, NameCache& names) {
  const LoadLevel level = load_level(result);
  const auto& stack = session.arm_stack(result.arm);
  complete(result, names);
  Json cells = measurement_to_cells(shareable_result(std::move(result)));
  cells["engine_version"] = stack ? Json(stack->engine_version) : Json();
  cells["synthetic"] = session.synthetic();
  if (!level.is_fixed_batch()) cells["concurrency"] = level.concurrency;
  return cells;
}

void add_result_rows(const Session& session, NameCache& names, std::vector<Json>& rows) {
  for (const Measurement& result : session.results) {
    const Json listed = listed_cells(session, result, names);
    Json& row = rows.emplace_back(listed);
    for (const QualityColumn& column : quality_columns()) row.emplace(column.name, nullptr);
    Json saved = result_to_json(session, result);
    for (const char* key : kQualityKeys) saved.erase(key);
    add_flattened(saved, "", row);
    // Where both have a key, it is as `list` gives it.
    row.update(listed);
  }
}

void add_run_rows(const Session& session, NameCache& names, std::vector<Json>& rows) {
  static const auto conditions = split(
      "session_id gpu_model gpu_arch num_gpus sensor engine engine_version stack_id versions "
      "options model params_b synthetic batch_size rate concurrency prompt_tokens window",
      ' ');
  std::map<std::pair<std::string, double>, Json> by_arm_and_level;
  for (const Measurement& result : session.results) {
    by_arm_and_level[{result.arm, load_level(result).amount()}] =
        listed_cells(session, result, names);
  }
  const Json saved = session_to_json(session);
  for (std::size_t i = 0; i < session.runs.size(); ++i) {
    const Run& run = session.runs[i];
    const Json& listed = by_arm_and_level[{run.arm, run.level.value_or(LoadLevel()).amount()}];
    Json row;
    for (const std::string& key : conditions) row[key] = find(listed, key);
    add_flattened(saved["runs"][i], "", row);
    const auto per = [&](const char* amount, const char* unit) {
      const auto [top, bottom] = std::pair(find_number(row, amount), find_number(row, unit));
      return top > 0 && bottom > 0 ? Json(*top / *bottom) : Json();
    };
    row.update({{"joules_per_token", per("joules", "tokens")},
                {"tokens_per_s", per("tokens", "seconds")},
                {"watts", per("joules", "seconds")}});
    rows.push_back(std::move(row));
  }
}

}  // namespace

std::vector<Json> session_rows(const std::vector<std::string>& places, SessionRows kind) {
  const auto add_rows = kind == SessionRows::runs ? add_run_rows : add_result_rows;
  NameCache names;
  std::vector<Json> rows;
  for (const std::string& place : places) {
    for (const fs::path& session : sessions_in_or_under(place))
      add_rows(read_session(session), names, rows);
  }
  Json blank = Json::object();
  for (const Json& row : rows) {
    for (const auto& [key, value] : row.items()) blank.emplace(key, nullptr);
  }
  for (Json& row : rows) {
    Json whole = blank;
    whole.update(row);
    row = std::move(whole);
  }
  return rows;
}

}  // namespace ecocompute
