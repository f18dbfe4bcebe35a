#include "measure/answer_files.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "analysis/answer_results.hpp"
#include "base/error.hpp"
#include "base/file/user_file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "engine/chat_forms.hpp"
#include "engine/foreign_json.hpp"
#include "formats/energy_report.hpp"
#include "render/answers_document.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLargestAnswersFile = std::size_t{1} << 30;

ArmAnswers read_answers(const fs::path& folder, const Run& run) {
  const fs::path path = folder / run.answers_jsonl.value();
  const std::string bytes = read_bytes(path, kLargestAnswersFile);
  ArmAnswers answers{&run};
  for (std::string_view rest = bytes; !rest.empty();) {
    const Json line = parse_foreign_object(take_until(rest, '\n'));
    answers.texts.push_back({string_or_empty(line, "reply"), string_or_empty(line, "thinking")});
  }
  if (answers.texts.size() != run.answers.size())
    throw invalid_input(path.string() + " has been changed since it was written");
  return answers;
}

}  // namespace

void AnswerFiles::add_run(std::vector<AnswerText> texts) {
  unwritten_.emplace(session_.runs.size() - 1, std::move(texts));
}

std::string AnswerFiles::answer_lines(const Run& run, const std::vector<AnswerText>& texts) const {
  std::string lines;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const AnswerFigures& figures = run.answers[i];
    lines += to_line({{"line", prompts_[i].line},
                      {"messages", chat_as_messages(prompts_[i].chat)},
                      {"expected", prompts_[i].expected},
                      {"reply", texts[i].text},
                      {"thinking", text_or_null(texts[i].thinking)},
                      {"correct", figures.correct},
                      {"cut", figures.cut},
                      {"tokens", figures.tokens},
                      {"seconds", figures.seconds}});
  }
  return lines;
}

void AnswerFiles::end_repeat() {
  const auto baseline = std::ranges::find_if(unwritten_, [&](const auto& each) {
    return session_.runs[each.first].arm == session_.plan.baseline().label;
  });
  for (const auto& [index, texts] : unwritten_) {
    Run& run = session_.runs[index];
    if (baseline != unwritten_.end()) {
      run.identical_answers = std::inner_product(
          texts.begin(), texts.end(), baseline->second.begin(), 0, std::plus(), std::equal_to());
    }
    const std::string path = run_folder(session_.plan, run) + "/answers.jsonl";
    create_private_file(folder_ / path);
    write_atomically(folder_ / path, answer_lines(run, texts));
    run.answers_jsonl = path;
  }
  unwritten_.clear();
}

void AnswerFiles::write_comparison() const {
  const std::string& baseline = session_.plan.baseline().label;
  std::vector<ArmAnswers> arms;
  for (const Arm& arm : session_.plan.arms) {
    // These are the runs that the accuracy is taken from.
    std::vector<AnsweredPair> pairs = answered_pairs(session_, arm.label, baseline);
    const bool is_paired = !pairs.empty();
    if (!is_paired) pairs = answered_pairs(session_, arm.label, arm.label);
    if (pairs.empty()) continue;
    arms.push_back(read_answers(folder_, *pairs.front().own));
    if (is_paired && arm.label != baseline) arms.back().baseline = pairs.front().other;
  }
  if (arms.empty()) return;
  create_private_file(folder_ / kAnswersFileName);
  write_user_file(folder_ / kAnswersFileName,
                  answers_document(session_.prompts.value().name, prompts_, arms));
}

}  // namespace ecocompute
