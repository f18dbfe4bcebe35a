#include "advice/advice_json.hpp"
#include "advice/next_step.hpp"
#include "advice/question_list.hpp"
#include "advice/ranking.hpp"
#include "cli/bare_words.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "engine/hub_describer.hpp"
#include "render/text/advice.hpp"
#include "render/text/ranking_list.hpp"

namespace ecocompute {
namespace {

void print_rankings(QuestionList list, const Advisor& advisor, const std::string& format,
                    const Terminal& terminal, Detail detail) {
  if (format == "report")
    throw usage_error("--format report needs one card, one model and one --precision");
  // A plain answer gives no figure of the other engines.
  list.options.ranks_every_engine = format != "text" || detail == Detail::verbose;
  const std::vector<Ranking> rankings = rank_each(list, advisor);
  if (format == "text") {
    const auto formats = list.names_formats() ? RankedFormats::named : RankedFormats::usual;
    print(rankings.empty() ? "There is no evidence for this engine.\n"
                           : rankings_text(rankings, formats, terminal, detail));
    return;
  }
  Json answers = Json::array();
  for (const Ranking& ranking : rankings) {
    for (const Advice& advice : ranking) answers.push_back(advice_to_json(advice));
  }
  print(to_text(answers));
}

Json required_flat_report(const Advice& advice, const Env& env) {
  if (const auto report = advice_flat_report(advice, env.utc_now())) return *report;
  throw Error(ExitCode::answer_is_no,
              "a flat report needs an energy figure against 16 bits, and this answer has none",
              "Measure it: " + settling_command(advice).value_or("ecocompute measure"));
}

QuestionListRequest advise_request(const Arguments& arguments) {
  const ReadQuestion words = read_operands(arguments);
  auto request = request_with_words(arguments, words, question_list_settings);
  request.shared.question.readings = words.notes();
  request.needs_one_format = arguments.text("format") == "report";
  if (words.asks_for_ranking && request.precisions.empty()) request.precisions = {kAllFormats};
  return request;
}

ExitCode run_advise(const Arguments& arguments, const Env& env) {
  std::string format = arguments.text("format").value_or("text");
  if (format == "text" && arguments.has("json")) format = "json";
  const Advisor advisor = advisor_from(arguments, env);
  HubDescriber hub(env);
  LocalMachine local = local_machine(env);
  local.models.ask_hub = [&](const HubModelId& id) { return hub.describe(id); };
  const QuestionList list = questions_from(advise_request(arguments), advisor, local);
  if (format == "report" ? !list.has_one_answer() : !list.is_single()) {
    print_rankings(list, advisor, format, output_terminal(env), asked_detail(arguments));
  } else if (const Advice advice = advisor.advise(list.single()); format == "text") {
    print(advice_text(advice, pick_in_place_of_baseline(advice, advisor), output_terminal(env),
                      asked_detail(arguments)));
  } else {
    print(to_text(format == "json" ? advice_to_json(advice) : required_flat_report(advice, env)));
  }
  return ExitCode::done;
}

}  // namespace

Subcommand advise_command() {
  SettingTable flags = describe_settings(question_list_settings);
  flags.push_back(evidence_flag());
  flags.push_back({"format",
                   "FORMAT",
                   "report is the flat QuantizationEnergyReport",
                   {"text", "json", "report"}});
  flags.push_back(verbose_flag());
  flags.push_back(json_flag());
  return {
      .name = "advise",
      .summary = "Tell which format to use, without running the model",
      .operands = question_operands(),
      .flags = std::move(flags),
      .examples =
          "Without --gpu it takes this machine's card; without --precision it ranks them all.\n"
          "Without --model it ranks common sizes.\n\n"
          "Examples:\n"
          "  ecocompute advise qwen3:32b\n"
          "  ecocompute advise llama 3.3 70b q4 on dual 3090\n"
          "  ecocompute advise --gpu 3090,4090 --model Qwen3-14B,Qwen3-8B --precision Q4_K_M,Q8_0\n"
          "  ecocompute advise --gpu H100 --model Llama-3.1-70B --cards 2 --engine vllm --rate 4\n"
          "  ecocompute advise --gpu 5090 --model Qwen/Qwen2.5-3B --precision NF4 \\\n"
          "    --stack bitsandbytes=0.50.2 --tokens-per-day 5e7 --price 0.25 --carbon 380",
      .run = run_advise};
}

}  // namespace ecocompute
