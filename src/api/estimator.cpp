#include "api/estimator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/long_context.hpp"
#include "advice/optimization_json.hpp"
#include "advice/optimizer_flags.hpp"
#include "advice/question_flags.hpp"
#include "api/architectures.hpp"
#include "api/estimate_json.hpp"
#include "api/free_text.hpp"
#include "core/text.hpp"

namespace ecocompute {
namespace {

/// The parameters that count: those in `q`, if it is given.
Json effective_values(const Json& values, const ParameterTable& table) {
  if (!values.contains("q")) return values;
  const auto words = read_parameters(values, table).arguments.text("q");
  return words ? parameters_in(*words) : values;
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
  const auto [arguments, notes] = read_parameters(values, estimate_table_);
  Question question = question_from(arguments, advisor_);
  if (question.precision.empty())
    question.precision = question.engine == "llama.cpp" ? "Q4_0" : "NF4";
  const int context =
      arguments.integer("context-length", 1, kLongestContext).value_or(kShortContext);
  const Advice advice = at_context(advisor_.advise(question), context);
  if (advice.basis == Basis::none) {
    throw usage_error("there is no evidence to estimate this from",
                      fmt::to_string(fmt::join(advice.notes, " ")));
  }
  Json answer = estimate_to_json(advice, context);
  if (advice.lock) answer["lock_reason"] = with_parameter_names(*advice.lock, estimate_table_);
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
