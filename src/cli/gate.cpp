#include "advice/advice_json.hpp"
#include "advice/requests.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "render/text/advice.hpp"

namespace ecocompute {
namespace {

ExitCode run_gate(const Arguments& arguments, const Env& env) {
  if (!arguments.has("precision")) {
    throw usage_error("gate needs a --precision", "`ecocompute advise` ranks them all.");
  }
  const Advisor advisor = advisor_from(arguments, env);
  const Question question = local_question(arguments, advisor, env);
  if (question.precision.is_16_bit()) {
    throw usage_error(
        question.precision.name + " is not quantized; it is what the others are compared with",
        "Name a precision such as NF4, FP8 or Q4_0.");
  }
  const Advice advice = advisor.advise(question);
  print(arguments.has("json") ? to_text(advice_to_json(advice)) : gate_text(advice));
  return advice.decision.allow_quant() ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

Subcommand gate_command() {
  SettingTable flags = describe_settings(question_settings);
  flags.push_back(evidence_flag());
  flags.push_back(json_flag());
  return {
      .name = "gate",
      .summary = "For pipelines: exit 0 only if quantizing is sure to save energy",
      .flags = std::move(flags),
      .examples =
          "Example:\n"
          "  ecocompute gate --gpu 4090 --model 8B --precision Q4_0 --max-perplexity-increase 6",
      .run = run_gate};
}

}  // namespace ecocompute
