#include "evidence/evidence.hpp"

#include <algorithm>

#include "evidence/copies.hpp"
#include "evidence/intake.hpp"
#include "evidence/published.hpp"
#include "evidence/result_store.hpp"

namespace ecocompute {
namespace {

std::vector<Observation> without_superseded(std::vector<Observation> rows) {
  std::erase_if(rows, [](const Observation& row) { return row.has_flag(kSuperseded); });
  return rows;
}

/// `rows` begins with so many bundled ones.
std::vector<Observation> without_copies(std::vector<Observation> rows, std::ptrdiff_t bundled) {
  NameCache names;
  const auto adds_nothing = [&](const Observation& row) {
    return row.has_flag(kSuperseded) || repeats_bundled(row, names);
  };
  rows.erase(std::remove_if(rows.begin() + bundled, rows.end(), adds_nothing), rows.end());
  return rows;
}

}  // namespace

std::vector<Observation> observations_of(const Session& session, Origin origin) {
  std::vector<Observation> rows;
  for (record::Measurement& row : complete_measurements(session)) {
    if (row.compares_energy()) rows.emplace_back(observation_of(std::move(row))).origin = origin;
  }
  return rows;
}

std::vector<Observation> with_bundled(std::vector<Observation> own) {
  std::vector<Observation> rows = without_superseded(bundled_observations());
  const auto bundled = std::ssize(rows);
  std::ranges::move(own, std::back_inserter(rows));
  return without_copies(std::move(rows), bundled);
}

std::vector<Observation> load_evidence(const std::optional<fs::path>& tables) {
  std::vector<Observation> rows =
      without_superseded(tables ? read_published(*tables) : bundled_observations());
  if (tables) {
    // Nobody has checked these tables' doubtful rows, as the bundled ones were.
    for (Observation& row : rows) row.stored = weight_of(row) < 1;
    return rows;
  }
  const auto bundled = std::ssize(rows);
  return without_copies(read_store(default_store_path(), std::move(rows)), bundled);
}

}  // namespace ecocompute
