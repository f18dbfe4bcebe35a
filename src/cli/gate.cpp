#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/advice_json.hpp"
#include "advice/asked_formats.hpp"
#include "advice/requests.hpp"
#include "catalog/stated_format.hpp"
#include "cli/bare_words.hpp"
#include "cli/console.hpp"
#include "cli/local_advisor.hpp"
#include "cli/subcommand.hpp"
#include "render/text/advice.hpp"

namespace ecocompute {
namespace {

Question gate_question(const Arguments& arguments, const Advisor& advisor, const Env& env) {
  const ReadQuestion words = read_operands(arguments);
  // Nobody reads a note in a pipeline.
  if (!words.unknown_words.empty()) {
    throw usage_error(
        fmt::format("these words were not understood: {}", fmt::join(words.unknown_words, ", ")),
        "Leave them out, or say the same with flags. See `ecocompute gate --help`.");
  }
  const QuestionRequest request = request_with_words(arguments, words, question_settings);
  Question question = question_from(request, advisor, local_machine(env));
  if (!question.precision.empty()) return question;
  const std::string stated = stated_format_words(question.model);
  if (stated.empty()) {
    throw usage_error("gate needs a --precision, which is the format to check",
                      "To rank all the formats, use `ecocompute advise`.");
  }
  question.precision = read_one_format("precision", stated, question, advisor);
  require_comparable(question);
  return question;
}

ExitCode run_gate(const Arguments& arguments, const Env& env) {
  const Advisor advisor = advisor_from(arguments, env);
  const Question question = gate_question(arguments, advisor, env);
  if (question.precision.is_16_bit()) {
    throw usage_error(
        question.precision.name + " is not quantized; it is what the others are compared with",
        "Name a precision such as NF4, FP8 or Q4_0.");
  }
  const Advice advice = advisor.advise(question);
  print(arguments.has("json") ? to_text(advice_to_json(advice))
                              : gate_text(advice, output_terminal(env), asked_detail(arguments)));
  return advice.decision.allow_quant() ? ExitCode::done : ExitCode::answer_is_no;
}

}  // namespace

Subcommand gate_command() {
  SettingTable flags = describe_settings(question_settings);
  flags.push_back(evidence_flag());
  flags.push_back(verbose_flag());
  flags.push_back(json_flag());
  return {
      .name = "gate",
      .summary = "Exit 0 only if a format is sure to save energy",
      .operands = question_operands(),
      .flags = std::move(flags),
      .examples =
          "Examples:\n"
          "  ecocompute gate qwen3:8b-q4_K_M --gpu 4090\n"
          "  ecocompute gate --gpu 4090 --model 8B --precision Q4_0 --max-perplexity-increase 6",
      .run = run_gate};
}

}  // namespace ecocompute
