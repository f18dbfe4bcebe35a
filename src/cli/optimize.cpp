#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "advice/advice_json.hpp"
#include "advice/question_list.hpp"
#include "advice/search_request.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/precision.hpp"
#include "catalog/stated_format.hpp"
#include "cli/bare_words.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "formats/session_file.hpp"
#include "render/text/optimization.hpp"
#include "render/text/provision.hpp"

namespace ecocompute {
namespace {

/// A misspelt name is a usage error here, where a route only notes it.
void require_known_precisions(const SearchRequest& request, const Advisor& advisor) {
  if (asks_for_all_formats(request.precisions)) return;
  for (const std::string& precision : request.precisions) {
    if (Precision(precision) == kFp32 || format_meanings(precision).empty())
      setup_from({.precision = precision, .engine = request.subject.engine}, advisor);
  }
}

ExitCode choose_batch(const SearchRequest& request, const Arguments& arguments,
                      const Advisor& advisor, const Env& env) {
  const Search search = search_from(request, advisor, local_machine(env));
  const Optimization optimization = optimize(search, advisor);
  if (optimization.candidates.empty()) {
    throw Error(ExitCode::answer_is_no, why_nothing_is_scored(optimization),
                fmt::to_string(fmt::join(optimization.notes, "\n")));
  }
  print(arguments.has("json")
            ? to_text(optimization_to_json(optimization))
            : optimization_text(optimization, output_terminal(env), asked_detail(arguments)));
  return optimization.feasible_count > 0 ? ExitCode::done : ExitCode::answer_is_no;
}

ExitCode size_modelled_fleet(const SearchRequest& request, const Arguments& arguments,
                             const Advisor& advisor, const Env& env) {
  if (request.subject.model.empty() && !request.subject.params_b) {
    throw usage_error("--demand needs a session that was measured under load, or else a model",
                      "For example: ecocompute optimize --demand 20 --gpu H100 --model Qwen3-32B");
  }
  const FleetPlan plan =
      plan_fleet(fleet_search_from(request, advisor, local_machine(env)), advisor);
  print(arguments.has("json")
            ? to_text(provision_to_json(plan))
            : provision_text(plan, output_terminal(env), asked_detail(arguments)));
  return plan.fleets.front().fleet.ruled_out ? ExitCode::answer_is_no : ExitCode::done;
}

ExitCode size_measured_fleet(const SearchRequest& request, const Arguments& arguments,
                             const Env& env) {
  for (const auto& [name, values] : arguments.flags) {
    if (is_one_of(name,
                  {"demand", "objective", "card-hour-price", "price", "carbon", "pue", "host-watts",
                   "max-perplexity-increase", "max-kl-divergence", "json", "verbose"}))
      continue;
    throw usage_error("--" + name + " does not go with a session",
                      "The session has its own card, model and limits on latency.");
  }
  if (!request.demand)
    throw usage_error("a session needs --demand", "Give the requests a second to serve.");
  const std::vector<double>& prices = request.card_hour_prices;
  if (prices.size() > 1)
    throw usage_error("a session has one kind of card", "Give one --card-hour-price.");
  Demand demand = demand_from(request);
  Session session = read_session(arguments.operands.at(0));
  if (!demand.host_watts) demand.host_watts = session.plan.host_watts;
  if (const Question& asked = request.subject.question;
      asked.max_perplexity_increase || asked.max_kl_divergence) {
    session.plan.max_perplexity_increase = asked.max_perplexity_increase;
    session.plan.max_kl_divergence = asked.max_kl_divergence;
  }
  const Provision answer =
      provision(session, demand, prices.empty() ? std::nullopt : std::optional(prices.front()));
  print(arguments.has("json")
            ? to_text(provision_to_json(session, answer))
            : provision_text(session, answer, output_terminal(env), asked_detail(arguments)));
  return answer.recommended() != nullptr ? ExitCode::done : ExitCode::answer_is_no;
}

/// Whether the one operand is meant for a session. A path that holds no model is, so that a
/// mistyped one is reported as a missing session.
bool names_a_session(const Arguments& arguments) {
  if (arguments.operands.size() != 1) return false;
  const std::string& operand = arguments.operands.front();
  std::error_code absent;
  if (std::filesystem::exists(fs::path(operand) / kSessionFileName, absent)) return true;
  if (arguments.has("gpu") || arguments.has("arch") || is_gguf_name(operand) ||
      std::filesystem::exists(fs::path(operand) / "config.json", absent))
    return false;
  return std::filesystem::exists(operand, absent) || operand.ends_with('/') ||
         read_question(operand).settings.empty();
}

SearchRequest optimize_request(const Arguments& arguments) {
  ReadQuestion words = read_operands(arguments);
  // Whoever asks to optimize for "20 requests a second" wants enough cards to serve them.
  if (auto rate = words.settings.extract("rate"))
    words.settings["demand"] = std::move(rate.mapped());
  SearchRequest request = request_with_words(arguments, words, search_settings);
  request.subject.question.readings = words.notes();
  return request;
}

ExitCode run_optimize(const Arguments& arguments, const Env& env) {
  if (names_a_session(arguments))
    return size_measured_fleet(arguments.request(search_settings), arguments, env);
  const SearchRequest request = optimize_request(arguments);
  const Advisor advisor = advisor_from(arguments, env);
  require_known_precisions(request, advisor);
  const auto search = request.demand ? size_modelled_fleet : choose_batch;
  return search(request, arguments, advisor, env);
}

}  // namespace

Subcommand optimize_command() {
  SettingTable flags = describe_settings(search_settings);
  flags.push_back(evidence_flag());
  flags.push_back(verbose_flag());
  flags.push_back(json_flag());
  return {
      .name = "optimize",
      .summary = "Choose a format and batch, or size a fleet, within limits",
      .operands =
          {"SESSION_DIR|WORDS",
           "A folder that `measure --rate` wrote, or a model, or the whole question in words", 0,
           Operands::kAny},
      .flags = std::move(flags),
      .examples =
          "With --demand it sizes a fleet: from a session if one is given, and else from the\n"
          "model. Exits 1 if nothing meets the limits.\n\n"
          "Examples:\n"
          "  ecocompute optimize Qwen/Qwen2.5-7B --gpu 4090 --max-latency-ms 50\n"
          "  ecocompute optimize --gpu T4 --model 7B --batch-size 1 --objective min_vram\n"
          "  ecocompute optimize --demand 20 --gpu H100,A100 --model Qwen3-32B --max-tpot-ms 50\n"
          "  ecocompute optimize under-load/ --demand 40 --price 0.25 --carbon 350",
      .run = run_optimize};
}

}  // namespace ecocompute
