#include "advice/optimizer_flags.hpp"

#include <algorithm>
#include <set>

#include "core/setting_error.hpp"

namespace ecocompute {
namespace {

/// The longest list that a setting may have, which bounds the work of one request.
constexpr std::size_t kMostInList = 16;

void require_short_list(const char* name, std::size_t size) {
  if (size > kMostInList) throw setting_error({"--{} takes at most {} values", name, kMostInList});
}

std::vector<int> sorted_distinct(const std::vector<int>& values) {
  const std::set<int> distinct(values.begin(), values.end());
  return {distinct.begin(), distinct.end()};
}

}  // namespace

SettingTable search_settings(SearchRequest& request) {
  // A search tries several precisions and batches, and has no gate and no daily totals.
  const std::set<std::string> of_one_answer{
      "precision", "batch-size", "max-perplexity-increase", "tokens-per-day", "price", "carbon"};
  SettingTable table = question_settings(request.subject);
  std::erase_if(table,
                [&](const Setting& setting) { return of_one_answer.contains(setting.name); });
  constexpr NumberRange limit{0.001, 1e9};
  // clang-format off
  table.insert(table.end(), {
      {"objective", "GOAL", "What to optimize (default min_energy)", objective_names(), &request.objective},
      {"max-latency-ms", "MS", "The longest wait for each token of a sequence", {}, &request.limits.max_latency_ms, limit},
      {"min-throughput", "TOKENS_PER_S", "The fewest tokens a second, over the whole batch", {}, &request.limits.min_throughput, limit},
      {"max-vram-gb", "GB", "The most memory to use (default: the card's)", {}, &request.limits.max_vram_gb, limit},
      {"precision", "P,...", "The precisions to try (default: the engine's usual ones)", {}, &request.precisions, {}, {"precisions"}},
      {"batch-size", "N,...", "The batches to try (default 1,2,4,8,16,32)", {}, &request.batches, {1, 65536}, {"batches", "batch"}},
      {"context-length", "N,...", "Tokens of context in each sequence (default: room for one of 4096)", {}, &request.contexts, {1, kLongestContext}, {"contexts", "context", "ctx"}}});
  // clang-format on
  return table;
}

Search search_from(const SearchRequest& request, const Advisor& advisor,
                   const LocalMachine& local) {
  require_short_list("precision", request.precisions.size());
  require_short_list("batch-size", request.batches.size());
  require_short_list("context-length", request.contexts.size());
  const std::vector<std::string>& objectives = objective_names();
  Search search{.question = question_from(request.subject, advisor, local),
                .objective = static_cast<Objective>(
                    std::ranges::find(objectives, request.objective) - objectives.begin()),
                .limits = request.limits,
                .precisions = request.precisions};
  // Arrivals decide the batch; a batch that is named caps it.
  if (search.question.rate) search.batches = {1};
  if (!request.batches.empty()) search.batches = sorted_distinct(request.batches);
  if (!request.contexts.empty()) search.contexts = sorted_distinct(request.contexts);
  return search;
}

}  // namespace ecocompute
