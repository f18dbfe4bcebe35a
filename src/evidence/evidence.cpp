#include "evidence/evidence.hpp"

#include <algorithm>

#include "evidence/duplicates.hpp"
#include "evidence/published.hpp"
#include "evidence/store.hpp"

namespace ecocompute {
namespace {

std::vector<Observation> standing(std::vector<Observation> rows) {
  std::erase_if(rows, [](const Observation& row) { return row.has_flag(kSuperseded); });
  return rows;
}

}  // namespace

std::vector<Observation> with_bundled(std::vector<Observation> own) {
  const std::vector<Observation>& bundled = bundled_observations();
  std::vector<Observation> rows = standing(bundled);
  rows.reserve(rows.size() + own.size());
  for (Observation& row : own) {
    const bool copy = std::ranges::any_of(bundled, [&](const Observation& published) {
      return is_copy_of_published(row, published);
    });
    if (!copy && !row.has_flag(kSuperseded)) rows.push_back(std::move(row));
  }
  return rows;
}

std::vector<Observation> load_evidence(const std::optional<fs::path>& tables) {
  return tables ? standing(read_published(*tables))
                : with_bundled(read_store(default_store_path()));
}

}  // namespace ecocompute
