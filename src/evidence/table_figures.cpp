#include "evidence/table_figures.hpp"

#include <array>

#include "core/units.hpp"

namespace ecocompute {
namespace {

constexpr std::array kPackages{"torch",        "torch_cuda", "cuda",      "transformers",
                               "bitsandbytes", "torchao",    "llama_cpp", "vllm"};

}  // namespace

void add_version_columns(std::vector<CsvColumn>& columns) {
  for (const char* package : kPackages) columns.push_back({package});
}

Versions table_versions(const CsvTable::Row& row) {
  Versions versions;
  for (const char* package : kPackages) {
    if (const auto version = row.text(package)) add_version(versions, package, *version);
  }
  return versions;
}

std::optional<double> table_perplexity_delta(const CsvTable::Row& row) {
  const auto perplexity = row.positive("perplexity");
  const auto baseline = row.positive("baseline_perplexity");
  if (!perplexity || !baseline) return std::nullopt;
  return percent_change(*perplexity / *baseline);
}

}  // namespace ecocompute
