#include <fmt/format.h>

#include "base/env.hpp"
#include "base/text.hpp"
#include "cli/bare_words.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "formats/session_file.hpp"
#include "measure/study.hpp"
#include "model/plan_settings.hpp"
#include "render/page/page.hpp"
#include "render/text/session_summary.hpp"
#include "render/text/session_verdict.hpp"

namespace ecocompute {
namespace {

fs::path fresh_results_folder(const Env& env) {
  const std::string stem =
      "ecocompute-results/" + replace_all(env.utc_now().substr(0, 19), ":", "");
  fs::path folder = stem;
  for (int number = 2; fs::exists(folder); ++number) folder = fmt::format("{}-{}", stem, number);
  return folder;
}

std::string saved_sentence(const Session& session, const fs::path& folder) {
  std::string sentence = "Saved in " + shell_quote(folder.string());
  if (fs::is_regular_file(folder / kPageFileName))
    sentence += fmt::format("; see its {} for more", kPageFileName);
  if (session.prompts && fs::exists(folder / kAnswersFileName))
    sentence += fmt::format(", and its {} for the answers", kAnswersFileName);
  return sentence + ".";
}

void add_step_after_session(TerminalText& text, const Session& session, const fs::path& folder) {
  const StepAfterSession step = step_after_session(session, folder.string());
  text.paragraph(step.sentence);
  if (!step.command.empty()) text.command(step.command);
}

void print_session(const Session& session, const Arguments& arguments, const fs::path& folder,
                   const Env& env) {
  const bool json = arguments.has("json");
  const ExitCode code = session_exit_code(session);
  if (!json && code != ExitCode::interrupted) {
    const Wording wording = arguments.has("verbose") ? Wording::full : Wording::brief;
    TerminalText text = session_summary(session, wording, output_terminal(env));
    text.paragraph(saved_sentence(session, folder));
    add_step_after_session(text, session, folder);
    print_answer(text.text());
    return;
  }
  if (code == ExitCode::done) {
    env.note(saved_sentence(session, folder));
  } else {
    TerminalText how_to_resume(message_terminal(env));
    add_step_after_session(how_to_resume, session, folder);
    print_message(how_to_resume.text());
  }
  if (json) print(to_text(session_to_json(session)));
}

ExitCode run_measure(const Arguments& arguments, const Env& env) {
  const auto out = arguments.text("out");
  if (out == "") throw usage_error("--out needs a folder");
  if (arguments.has("resume") && !out) {
    throw usage_error("--resume needs the folder of the measurement",
                      "Name it with --out, as in `ecocompute measure --resume --out FOLDER`.");
  }
  const PlanRequest request = read_plan_request(with_operand_as_model(arguments, env).flags);
  // With the flags of a plan, --resume may start a new session, as a script that retries needs.
  // Without them, a missing session means that --out is mistyped.
  if (arguments.has("resume") && !fs::exists(fs::path(*out) / kSessionFileName) &&
      request.chosen.empty()) {
    throw unreadable_input("there is no session to resume in " + *out,
                           "Check --out, or leave --resume out to start one.");
  }
  const StudyOptions options{.out = out ? fs::path(*out) : fresh_results_folder(env),
                             .resume = arguments.has("resume"),
                             .store = !arguments.has("no-store"),
                             .verbose = arguments.has("verbose")};
  catch_interrupts(env.stop_token());
  const Session session = run_study(request, options, env);
  print_session(session, arguments, options.out, env);
  return session_exit_code(session);
}

}  // namespace

Subcommand measure_command() {
  SettingTable flags = described_plan_settings();
  flags.push_back(
      {"out", "DIR", "The folder for the results (default: a new one under ecocompute-results/)"});
  flags.push_back({"resume", "",
                   "Finish the measurement in --out, and keep its finished repeats. A complete one "
                   "is only shown again"});
  flags.push_back({"no-store", "",
                   "Do not add the results to your stored evidence. `import` can add them later"});
  flags.push_back(verbose_flag());
  flags.push_back(json_flag());
  return {.name = "measure",
          .summary = "Measure the energy, speed and quality of formats here",
          .operands = {"MODEL", "The model, which --model takes too", 0, 1},
          .flags = std::move(flags),
          .examples =
              "It runs a baseline and each format in turn, several times, and says which to use. "
              "With no flags it compares FP16 and Q4_0 of a small model, which it downloads.\n\n"
              "Examples:\n"
              "  ecocompute measure\n"
              "  ecocompute measure --model Qwen/Qwen2.5-3B --precision NF4,INT8 --out qwen\n"
              "  ecocompute measure --model model.gguf --precision Q4_0,Q8_0 --until-ci 2\n"
              "  ecocompute measure --model Qwen/Qwen2.5-3B-Instruct --prompts questions.jsonl\n"
              "  ecocompute measure --model model.gguf --rate 1,4,16 --max-ttft-ms 500\n"
              "  ecocompute measure --resume --out qwen --verbose",
          .run = run_measure};
}

}  // namespace ecocompute
