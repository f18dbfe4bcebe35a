#include "advice/search_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "advice/asked_formats.hpp"
#include "advice/long_context.hpp"
#include "advice/question_list.hpp"
#include "base/setting_error.hpp"
#include "catalog/format_words.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace {

/// The longest list that a setting may have, which bounds the work of one request.
constexpr std::size_t kMostInList = 16;
/// The objective of a fleet that no batch has.
constexpr const char* kMinCost = "min_cost";

void require_short_list(const char* name, std::size_t size) {
  if (size > kMostInList) throw setting_error({"--{} takes at most {} values", name, kMostInList});
}

std::vector<int> sorted_distinct(const std::vector<int>& values) {
  const std::set<int> distinct(values.begin(), values.end());
  return {distinct.begin(), distinct.end()};
}

std::vector<std::string> named_cards(const SearchRequest& request, const Advisor& advisor) {
  std::vector<std::string> names =
      split_card_names(request.gpus, advisor, !request.subject.arch.empty());
  if (names.empty()) names.emplace_back();
  return names;
}

/// The question about one of the request's cards. A search has no daily totals.
Question question_about(const std::string& card, const SearchRequest& request,
                        const Advisor& advisor, const LocalMachine& local) {
  QuestionRequest subject = request.subject;
  subject.gpu = card;
  subject.price_per_kwh.reset();
  subject.grams_co2_per_kwh.reset();
  if (!request.precisions.empty()) subject.precision = request.precisions.front();
  Question question = subject_from(subject, advisor, local);
  if (!subject.baseline.empty()) {
    question.baseline =
        read_one_format("baseline", subject.baseline, question, advisor, subject.precision);
    require_comparable(question);
  }
  return question;
}

/// The formats that the request's words, or else the model, call for. A word that means nothing is
/// kept, and the search says why it leaves that out.
std::vector<std::string> formats_to_search(const SearchRequest& request, Question& question,
                                           const Advisor& advisor) {
  if (asks_for_all_formats(request.precisions)) return {};
  std::vector<std::string> words = request.precisions;
  if (std::string stated = words.empty() ? read_stated_format(question) : ""; !stated.empty()) {
    question.add_reading(fmt::format("The model is stored in {}. To try other formats, give {} {}.",
                                     stated, question.spell_setting("precision"), kAllFormats));
    words = {std::move(stated)};
  }
  // The likeliest engine is that of somebody who serves the demand.
  Question asked = question;
  if (request.demand) asked.rate = request.demand;
  std::vector<std::string> names;
  for (const std::string& word : words) {
    if (format_meanings(word).empty() || Precision(word).is_unquantized()) {
      names.push_back(word);
      continue;
    }
    for (const Precision& format : read_formats_to_search(word, asked, advisor))
      names.push_back(format.name);
  }
  question.readings = std::move(asked.readings);
  return names;
}

void refuse_settings_of_a_fleet(const SearchRequest& request) {
  const std::initializer_list<std::pair<const char*, bool>> settings{
      {"max-ttft-ms", request.max_ttft_ms.has_value()},
      {"max-tpot-ms", request.max_tpot_ms.has_value()},
      {"percentile", request.percentile.has_value()},
      {"card-hour-price", !request.card_hour_prices.empty()},
      {"price", request.subject.price_per_kwh.has_value()},
      {"carbon", request.subject.grams_co2_per_kwh.has_value()},
      {"pue", request.pue.has_value()}};
  const Message remedy = request.subject.question.rate
                             ? Message("Give --demand in place of --rate.")
                             : Message("Give the requests a second that a fleet must serve.");
  for (const auto& [name, is_given] : settings) {
    if (is_given) throw setting_error({"--{} needs --demand", name}, remedy);
  }
  if (request.objective == kMinCost)
    throw setting_error("--objective min_cost needs --demand", remedy);
}

void refuse_settings_of_a_batch(const SearchRequest& request) {
  const auto refuse_if = [](bool is_given, const char* name, const char* remedy) {
    if (is_given) throw setting_error({"--{} does not go with --demand", name}, remedy);
  };
  refuse_if(request.subject.question.rate.has_value(), "rate",
            "Leave it out: the demand is divided among the replicas.");
  refuse_if(request.limits.max_latency_ms.has_value(), "max-latency-ms",
            "Limit the time for each output token with --max-tpot-ms.");
  refuse_if(request.limits.min_throughput.has_value(), "min-throughput",
            "Leave it out: the throughput follows from the demand and --tokens.");
  refuse_if(request.limits.max_vram_gb.has_value(), "max-vram-gb",
            "A replica must fit its cards, and --memory-gb gives them another size.");
  if (request.batches.size() > 1 || request.contexts.size() > 1) {
    throw setting_error({"with --demand, --{} takes one value",
                         request.batches.size() > 1 ? "batch-size" : "context-length"},
                        "Ask about one at a time.");
  }
  if (!request.batches.empty() && request.batches.front() > kMostSlots) {
    throw setting_error({"with --demand, --batch-size is at most {}", kMostSlots},
                        "It is the most requests that one replica runs at once.");
  }
}

}  // namespace

SettingTable search_settings(SearchRequest& request) {
  // A search tries several of these, and its totals are for a year.
  const std::set<std::string> of_one_answer{"precision",      "batch-size", "context-length",
                                            "tokens-per-day", "price",      "carbon"};
  QuestionRequest& subject = request.subject;
  SettingTable table = question_settings(subject);
  std::erase_if(table,
                [&](const Setting& setting) { return of_one_answer.contains(setting.name); });
  take_list_of_names(table, "gpu", request.gpus, ". With --demand, several are compared");
  std::ranges::find(table, "cards", &Setting::name)->help =
      "How many GPUs the model is split over (default 1, or with --demand the best number)";
  std::vector<std::string> objectives = objective_names();
  objectives.emplace_back(kMinCost);
  constexpr NumberRange limit{0.001, 1e9};
  // clang-format off
  table.insert(table.end(), {
      {"objective", "GOAL", "What to optimize (default min_energy; with --card-hour-price, min_cost)", objectives, &request.objective},
      {"max-latency-ms", "MS", "The longest time that one sequence may wait for each token", {}, &request.limits.max_latency_ms, limit},
      {"min-throughput", "TOKENS_PER_S", "The lowest throughput in tokens a second, over the whole batch", {}, &request.limits.min_throughput, limit},
      {"max-vram-gb", "GB", "The most VRAM to use (default: all of the card's)", {}, &request.limits.max_vram_gb, limit},
      {"precision", "P,...", "The formats to try (default: the engine's usual ones)", {}, &request.precisions, {}, {"precisions"}},
      {"batch-size", "N,...", "The batch sizes to try (default 1,2,4,8,16,32). With --demand, the most requests that one replica runs at once", {}, &request.batches, {1, 65536}, {"batches", "batch"}},
      {"context-length", "N,...", "The contexts to try for each sequence, such as 8192 or 32k (default: one sequence of 4096)", {}, &request.contexts, {1, kLongestContext}, {"contexts", "context", "ctx"}},
      {"demand", "REQUESTS_PER_S", "Find how many GPUs it takes to serve this many requests a second", {}, &request.demand, {1e-6, 1e9}},
      {"max-ttft-ms", "MS", "With --demand, the limit on the time to first token", {}, &request.max_ttft_ms, limit},
      {"max-tpot-ms", "MS", "With --demand, the limit on the time per output token", {}, &request.max_tpot_ms, limit},
      {"percentile", "P", "The percentage of requests that must meet the latency limits (default 95)", {}, &request.percentile, {1, 100}},
      {"card-hour-price", "X,...", "With --demand, the price of one card for an hour, or one price for each --gpu", {}, &request.card_hour_prices, {0, 1e9}, {"card_hour_prices"}},
      {"price", "PER_KWH", "With --demand, the price of electricity, in any currency", {}, &subject.price_per_kwh, {0, 1e9}},
      {"carbon", "G_PER_KWH", "With --demand, the grid's grams of CO2 for each kWh", {}, &subject.grams_co2_per_kwh, {0, 1e4}},
      {"pue", "N", "With --demand, the data center's power usage effectiveness (default 1)", {}, &request.pue, {1, 10}}});
  // clang-format on
  return table;
}

Search search_from(const SearchRequest& request, const Advisor& advisor,
                   const LocalMachine& local) {
  refuse_settings_of_a_fleet(request);
  require_short_list("precision", request.precisions.size());
  require_short_list("batch-size", request.batches.size());
  require_short_list("context-length", request.contexts.size());
  const std::vector<std::string> cards = named_cards(request, advisor);
  if (cards.size() > 1) {
    throw setting_error("several cards in --gpu need --demand",
                        "Give the requests a second to serve, or ask about one card at a time.");
  }
  const std::vector<std::string>& objectives = objective_names();
  const auto objective = std::ranges::find(objectives, request.objective.value_or(objectives[0]));
  Search search{.question = question_about(cards.front(), request, advisor, local),
                .objective = static_cast<Objective>(objective - objectives.begin()),
                .limits = request.limits};
  search.precisions = formats_to_search(request, search.question, advisor);
  // Arrivals decide the batch; a batch that is named caps it.
  if (search.question.rate) search.batches = {1};
  if (!request.batches.empty()) search.batches = sorted_distinct(request.batches);
  if (!request.contexts.empty()) search.contexts = sorted_distinct(request.contexts);
  return search;
}

Demand demand_from(const SearchRequest& request) {
  const QuestionRequest& subject = request.subject;
  const bool cards_cost =
      std::ranges::any_of(request.card_hour_prices, [](double price) { return price > 0; });
  const std::string objective =
      request.objective.value_or(cards_cost ? kMinCost : objective_names().front());
  if (objective != kMinCost && objective != objective_names().front()) {
    throw setting_error({"--objective {} does not go with --demand", objective},
                        "A fleet is chosen by min_energy or min_cost.");
  }
  if (objective == kMinCost && !cards_cost && !(subject.price_per_kwh > 0)) {
    throw setting_error("--objective min_cost needs a price",
                        "Give --card-hour-price, --price or both.");
  }
  return {.requests_per_s = request.demand.value(),
          .pue = request.pue.value_or(1),
          .price_per_kwh = subject.price_per_kwh,
          .grams_co2_per_kwh = subject.grams_co2_per_kwh,
          .host_watts = subject.question.host_watts,
          .minimizes_cost = objective == kMinCost};
}

FleetSearch fleet_search_from(const SearchRequest& request, const Advisor& advisor,
                              const LocalMachine& local) {
  refuse_settings_of_a_batch(request);
  require_short_list("precision", request.precisions.size());
  const std::vector<std::string> cards = named_cards(request, advisor);
  const std::vector<double>& prices = request.card_hour_prices;
  if (prices.size() > 1 && prices.size() != cards.size()) {
    throw setting_error(
        {"--card-hour-price has {} prices, and --gpu names {}", prices.size(), cards.size()},
        "Give one price for all the cards, or one for each in their order.");
  }
  FleetSearch search{.demand = demand_from(request),
                     .limits = {request.max_ttft_ms, request.max_tpot_ms}};
  // With random arrivals no time holds for every request.
  if (request.percentile) search.limits.percentile = std::min(*request.percentile, 99.9);
  for (std::size_t at = 0; at < cards.size(); ++at) {
    CardOption option{.question = question_about(cards[at], request, advisor, local),
                      .count_is_fixed = request.subject.cards || read_typed_card(cards[at]).count};
    if (!request.batches.empty()) option.question.batch_size = request.batches.front();
    if (!request.contexts.empty()) option.question.context_length = request.contexts.front();
    if (!prices.empty()) option.hour_price = prices[prices.size() > 1 ? at : 0];
    for (std::string& name : formats_to_search(request, option.question, advisor)) {
      if (std::ranges::count(search.precisions, name) == 0)
        search.precisions.push_back(std::move(name));
    }
    search.options.push_back(std::move(option));
  }
  return search;
}

}  // namespace ecocompute
