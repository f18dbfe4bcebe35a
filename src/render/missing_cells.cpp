#include "render/missing_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kMostMissingCellsNamed = 12;

}  // namespace

std::vector<std::string> missing_cells_sentences(const std::vector<MissingCell>& cells) {
  if (cells.empty()) return {};
  std::vector<std::string> sentences{
      cells.size() == 1
          ? "One further session was planned, and has no results."
          : fmt::format("A further {} sessions were planned, and have no results.", cells.size())};
  const std::size_t named = std::min(cells.size(), kMostMissingCellsNamed);
  std::map<std::string, std::vector<std::string>> titles_by_cause;
  for (std::size_t at = 0; at < named; ++at)
    titles_by_cause[cells[at].cause].push_back(cells[at].title);
  for (const auto& [cause, titles] : titles_by_cause)
    sentences.push_back(fmt::format("For {}, {}.", joined_with_and(titles), cause));
  if (cells.size() > named) {
    sentences.push_back(fmt::format("The sweep's {} gives the reasons for the other {}.",
                                    kResultsFileName, cells.size() - named));
  }
  return sentences;
}

}  // namespace ecocompute
