#include "api/estimator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/first_choice.hpp"
#include "advice/long_context.hpp"
#include "advice/optimization_json.hpp"
#include "advice/optimizer_flags.hpp"
#include "advice/question_flags.hpp"
#include "api/architectures.hpp"
#include "api/estimate_json.hpp"
#include "api/free_text.hpp"
#include "core/text.hpp"
#include "render/advice_text.hpp"

namespace ecocompute {
namespace {

/// The parameters that count: those in `q`, if it is given.
Json effective_values(const Json& values, const ParameterTable& table) {
  if (!values.contains("q")) return values;
  const auto words = read_parameters(values, table).arguments.text("q");
  return words ? parameters_in(*words) : values;
}

/// What most people run in that engine.
std::string usual_precision(const Question& question) {
  if (question.engine == "llama.cpp") return "Q4_0";
  if (question.engine == "ollama") return "Q4_K_M";
  if (physics::runtime_of(question.engine) != physics::Runtime::server && !question.rate)
    return "NF4";
  return physics::kernel_for("FP8", "vllm", question.card)->arithmetic > 1 ? "FP8" : "AWQ_INT4";
}

void finish_notes(Json& answer, const std::vector<std::string>& more, const ParameterTable& table) {
  Json& notes = answer["notes"];
  for (Json& note : notes) {
    auto& text = note.get_ref<std::string&>();
    text = with_parameter_names(std::move(text), table);
  }
  for (const std::string& note : more) notes.push_back(note);
}

/// What was asked, as far as it can be read.
Json echo_of(const Json& values, const ParameterTable& table) {
  Json input = Json::object();
  for (const Parameter& parameter : table) {
    const Json& value = find(values, parameter.name);
    if (value.is_null() || value.is_structured()) continue;
    const bool numeric = parameter.kind != Parameter::Kind::text && value.is_string();
    const auto number = numeric ? parse_number(value.get_ref<const std::string&>()) : std::nullopt;
    input[parameter.name] = number ? Json(*number) : value;
  }
  if (input.contains("params_b")) input["N"] = Json(input["params_b"]);
  return input;
}

}  // namespace

Estimator::Estimator(Advisor advisor)
    : advisor_(std::move(advisor)),
      vocabulary_(vocabulary_of(advisor_)),
      estimate_table_(estimate_parameters(vocabulary_)),
      optimize_table_(optimize_parameters(vocabulary_)) {}

Json Estimator::estimate(const Json& values) const {
  Json effective;
  try {
    effective = effective_values(values, estimate_table_);
    return answer_estimate(effective);
  } catch (const Error& error) {
    throw refusal(error, effective, estimate_table_);
  }
}

Json Estimator::optimize(const Json& values) const {
  try {
    return answer_optimize(values);
  } catch (const Error& error) {
    throw refusal(error, values, optimize_table_);
  }
}

const Json& Estimator::architectures() const {
  std::call_once(architectures_made_,
                 [&] { architectures_ = architectures_json(advisor_, vocabulary_); });
  return architectures_;
}

Json Estimator::answer_estimate(const Json& values) const {
  const Json& precision = find(values, "precision");
  const bool ranked =
      precision.is_string() && equals_ignoring_case(precision.get_ref<const std::string&>(), "all");
  Json others;
  if (ranked) (others = values).erase("precision");
  auto [arguments, notes] = read_parameters(ranked ? others : values, estimate_table_);
  Question question = question_from(arguments, advisor_);
  if (question.precision.empty() && !ranked) {
    question.precision = usual_precision(question);
    if (question.precision != "NF4")
      notes.push_back(fmt::format("No precision was named, so this is {}; `all` ranks them.",
                                  question.precision));
  }
  const int context =
      arguments.integer("context-length", 1, kLongestContext).value_or(kShortContext);
  std::vector<Advice> answers;
  if (ranked) {
    answers = advisor_.rank(question);
  } else {
    answers.push_back(advisor_.advise(question));
  }
  if (answers.empty()) throw usage_error("there is no evidence for this engine");
  for (Advice& each : answers) each = at_context(std::move(each), context);
  const Advice& advice = first_choice(answers);
  if (advice.cannot_run) throw usage_error(advice_sentence(advice));
  if (advice.basis == Basis::none) {
    throw usage_error("there is no evidence to estimate this from",
                      fmt::to_string(fmt::join(advice.notes, " ")));
  }
  Json answer = estimate_to_json(advice, context);
  if (advice.lock) answer["lock_reason"] = with_parameter_names(*advice.lock, estimate_table_);
  if (ranked) answer["ranking"] = ranking_to_json(answers);
  finish_notes(answer, notes, estimate_table_);
  return answer;
}

Json Estimator::answer_optimize(const Json& values) const {
  const auto [arguments, notes] = read_parameters(values, optimize_table_);
  Search search = search_from(arguments, advisor_);
  if (!arguments.has("context-length")) search.contexts = {512, 1024, 2048, 4096, 8192};
  const Optimization optimization = ecocompute::optimize(search, advisor_);
  if (optimization.candidates.empty()) {
    throw Refusal("there is no evidence to score any of these precisions",
                  {{"detail", optimization.unscored}});
  }
  Json answer = optimization_to_json(optimization);
  finish_notes(answer, notes, optimize_table_);
  return answer;
}

Refusal Estimator::refusal(const Error& error, const Json& values,
                           const ParameterTable& table) const {
  Json extra{{"supported", vocabulary_.architectures}, {"input", echo_of(values, table)}};
  if (const auto* detailed = dynamic_cast<const Refusal*>(&error)) extra.update(detailed->extra());
  return {with_parameter_names(error.describe(), table), std::move(extra)};
}

}  // namespace ecocompute
