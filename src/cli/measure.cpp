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
#include "render/text/evidence.hpp"
#include "render/text/session.hpp"

namespace ecocompute {
namespace {

fs::path fresh_results_folder(const Env& env) {
  const std::string stem =
      "ecocompute-results/" + replace_all(env.utc_now().substr(0, 19), ":", "");
  fs::path folder = stem;
  for (int number = 2; fs::exists(folder); ++number) folder = fmt::format("{}-{}", stem, number);
  return folder;
}

ExitCode run_measure(const Arguments& arguments, const Env& env) {
  const auto out = arguments.text("out");
  if (out == "") throw usage_error("--out needs a folder");
  if (arguments.has("resume") && !out) {
    throw usage_error("--resume needs the session's folder", "Name it with --out.");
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
                             .store = !arguments.has("no-store")};
  catch_interrupts(env.stop_token());
  const Session session = run_study(request, options, env);

  const ExitCode code = session_exit_code(session);
  const std::string folder = shell_quote(options.out.string());
  const bool has_page = fs::is_regular_file(options.out / kPageFileName);
  env.note(code == ExitCode::done
               ? fmt::format("Saved in {}{}\n", folder,
                             has_page ? "; report.html there has the charts" : "")
               : fmt::format("{} To go on: ecocompute measure --resume --out {}\n",
                             code == ExitCode::interrupted
                                 ? "Interrupted; the finished runs are kept."
                                 : "The measurement failed, wholly or in part.",
                             folder));
  if (const fs::path answers = options.out / kAnswersFileName;
      session.prompts && fs::exists(answers))
    env.note(fmt::format("The answers are in {}", shell_quote(answers.string())));
  if (arguments.has("json")) {
    print(to_text(session_to_json(session)));
  } else if (code != ExitCode::interrupted) {
    print(session_text(session));
  }
  if (code == ExitCode::done && !session.sensor.present() && session.plan.arms.size() > 1 &&
      !session.plan.under_load() && !session.prompts) {
    const std::string example = "\n" + published_example_text(session);
    arguments.has("json") ? env.note(example) : print(example);
  }
  return code;
}

}  // namespace

Subcommand measure_command() {
  SettingTable flags = described_plan_settings();
  flags.push_back({"out", "DIR", "Where the session goes (default: under ecocompute-results/)"});
  flags.push_back({"resume", "", "Keep the whole repeats in --out, and run the rest"});
  flags.push_back({"no-store", "", "Leave the store alone; `import` can add the session later"});
  flags.push_back(json_flag());
  return {.name = "measure",
          .summary = "Measure whether quantizing saves energy here",
          .operands = {"MODEL", "The model, which --model takes too", 0, 1},
          .flags = std::move(flags),
          .examples =
              "Examples:\n"
              "  ecocompute measure\n"
              "  ecocompute measure --model Qwen/Qwen2.5-3B --precision NF4,INT8 --out qwen\n"
              "  ecocompute measure --model model.gguf --precision Q4_0,Q8_0 --until-ci 2\n"
              "  ecocompute measure --model Qwen/Qwen2.5-3B-Instruct --prompts questions.jsonl",
          .run = run_measure};
}

}  // namespace ecocompute
