#include "api/estimator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "advice/advice_json.hpp"
#include "advice/comparisons/scope.hpp"
#include "advice/long_context.hpp"
#include "advice/physics/kernels.hpp"
#include "advice/question_list.hpp"
#include "advice/requests.hpp"
#include "advice/search_request.hpp"
#include "api/estimator_json.hpp"
#include "api/parameters.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "catalog/format_words.hpp"
#include "catalog/support.hpp"
#include "render/text/advice.hpp"
#include "render/text/provision.hpp"
#include "render/text/ranking.hpp"

namespace ecocompute {
namespace {

/// The reference estimator's search tries these, where the command tries one.
const std::vector<int> kUsualContexts{512, 1024, 2048, 4096, 8192};

/// What /v1/estimate takes.
struct EstimateRequest {
  QuestionListRequest subject{.shared = {.question = {.spell_setting = as_parameter}}};
  /// The reference estimator's context, which is taken to be full, and so slows each step.
  std::optional<int> filled_context;
  std::optional<std::string> words;
};

Setting& setting_named(SettingTable& table, const char* name) {
  return *std::ranges::find(table, name, &Setting::name);
}

Setting words_setting(EstimateRequest& request) {
  return {"q",
          "TEXT",
          "The question in words, such as 'qwen3 32b q4 on dual 3090'. Every other parameter is "
          "then ignored",
          {},
          &request.words};
}

SettingTable estimate_settings(EstimateRequest& request) {
  SettingTable table = question_list_settings(request.subject);
  Setting& context = setting_named(table, "context-length");
  context.json_names.clear();
  Setting filled = context;
  filled.name = "ctx";
  filled.help =
      "The tokens that are already in each sequence's context, such as 8192 or 32k. They take "
      "memory and slow each step (default 2048)";
  filled.field = &request.filled_context;
  filled.json_names = {"ctx", "context"};
  table.push_back(std::move(filled));
  table.push_back(words_setting(request));
  return table;
}

/// Changes a table's help and choices where the server differs from the command. `help` replaces
/// the help of the setting `name`.
SettingTable as_served(SettingTable table, const Vocabulary& vocabulary, const char* name,
                       std::string help) {
  setting_named(table, name).help = std::move(help);
  setting_named(table, "model").help =
      "The model, as a name, an Ollama tag, a Hugging Face id or a size such as 7B";
  std::vector<std::string>& architectures = setting_named(table, "arch").choices;
  architectures = vocabulary.architectures;
  for (const std::string& arch : known_architectures()) {
    if (std::ranges::count(architectures, arch) == 0) architectures.push_back(arch);
  }
  return table;
}

/// Puts what the words name in the place of the values that say the same.
void apply_words(const ReadQuestion& words, const SettingTable& table, Json& values) {
  const SettingTexts& found = words.settings;
  if (found.contains("model")) {
    for (const char* size : {"params_b", "N"}) values.erase(size);
  }
  if (found.contains("gpu")) values.erase("arch");
  if (found.contains("arch")) values.erase("gpu");
  for (const auto& [name, texts] : found) {
    // To the reference estimator, a context in words is a full one.
    const Setting* setting = find_setting(table, name == "context-length" ? "ctx" : as_key(name));
    values[setting->json_name()] = texts.size() == 1 ? Json(texts.front()) : Json(texts);
  }
  if (words.asks_for_ranking && find(values, "precision").is_null())
    values["precision"] = kAllFormats;
}

Precision usual_gguf_type(const Question& question) {
  return question.model.experts_in_mxfp4 ? kMxfp4Moe : kOllama.default_precision;
}

/// The precision that most people run in the question's engine.
Precision usual_precision(const Question& question) {
  const Engine engine = question.engine.empty() ? implied_engine(question) : question.engine;
  if (question.engine.runs_gguf() && !question.model.experts_in_mxfp4)
    return question.engine.default_precision;
  if (engine.runs_gguf() || (engine.empty() && usually_runs_llama_cpp(question.card)))
    return usual_gguf_type(question);
  if (engine == kMlx) return kMlx4Bit;
  if (!engine.batches_continuously() && !question.rate) return kNf4;
  return physics::choose_kernel(kFp8, kVllm, question.card)->arithmetic > 1 ? kFp8 : kAwq;
}

void note_pick_that_runs(Question question, const Advisor& advisor,
                         std::vector<std::string>& notes) {
  question.precision = {};
  const Ranking ranking = advisor.rank(question);
  if (ranking.empty() || !ranking.front().pick) return;
  const Question& pick = ranking.front().question;
  notes.push_back(fmt::format(
      "No precision was named, so this is NF4. The pick is {} with {}, which does run. To rank the "
      "formats, set `precision` to all.",
      pick.precision, pick.engine));
}

/// The precision of a request that names none. Where NF4 has no answer, as for a mixture or on a
/// Radeon, a GGUF type does.
Precision default_precision(Question question, const Advisor& advisor,
                            std::vector<std::string>& notes) {
  question.precision = usual_precision(question);
  if (question.precision == kNf4) {
    const bool is_open =
        question.engine.empty() && question.stack.empty() && question.baseline.is_16_bit();
    if (!is_open) return kNf4;
    const Advice advice = advisor.estimate(question);
    if (advice.basis != Basis::none) {
      if (!advice.runs()) note_pick_that_runs(question, advisor, notes);
      return kNf4;
    }
    if (!advice.notes.empty()) notes.push_back(advice.notes.front());
    question.precision = usual_gguf_type(question);
  }
  notes.push_back(fmt::format(
      "No precision was named, so this is {}. To rank the formats, set `precision` to all.",
      question.precision));
  return question.precision;
}

void require_figures(const Advice& advice) {
  if (advice.cannot_run) throw usage_error(advice_sentence(advice));
  if (advice.basis == Basis::none) {
    throw usage_error("there are no measurements to base this estimate on",
                      fmt::to_string(fmt::join(advice.notes, " ")));
  }
}

/// The first entry's answer, with a line for every entry. Each pick is made before the context is
/// filled, so that it is the pick of `advise`.
Json ranked_answer(std::vector<Ranking> rankings, RankedFormats formats, int context) {
  if (rankings.empty()) throw usage_error("there is no evidence for this engine");
  Json lines = Json::array();
  for (Ranking& ranking : rankings) {
    for (Advice& each : ranking) {
      each = at_context(std::move(each), context);
      lines.push_back(ranking_line_to_json(each));
    }
  }
  const auto has_pick = [](const Ranking& ranking) { return ranking.front().pick; };
  const auto with_pick = std::ranges::find_if(rankings, has_pick);
  const Advice& first = (with_pick != rankings.end() ? *with_pick : rankings.front()).front();
  require_figures(first);
  Json answer = estimate_to_json(first, context);
  answer["verdict"] = rankings_verdict(rankings);
  answer["ranking"] = std::move(lines);
  if (rankings.size() > 1) return answer;
  answer["display"] = ranking_display_to_json(rankings.front(), formats);
  for (const std::string& sentence : alternative_sentences(first))
    answer["notes"].push_back(sentence);
  return answer;
}

/// The one format that the reference estimator's clients mean by "4-bit" or "8-bit" in words.
std::optional<Precision> estimators_meaning(const QuestionListRequest& request,
                                            const QuestionList& list) {
  if (request.precisions.size() != 1 || list.questions.size() != 1 ||
      !contains(lower(request.precisions[0]), "bit"))
    return std::nullopt;
  const auto bits = bare_width(request.precisions[0]);
  const Question& question = list.questions.front();
  Precision meaning = question.engine.batches_continuously() ? kAwq : usual_precision(question);
  if (bits == 8 && meaning == kNf4) meaning = kInt8;
  if (!bits || std::ranges::count(list.formats.front(), meaning) == 0) return std::nullopt;
  return meaning;
}

/// The answer for `meaning`, with the ranking of a ranked answer. If that format has no figures, it
/// is the ranked answer itself.
Json led_by_meaning(Json ranked, Question question, const Precision& meaning,
                    const Advisor& advisor, int context) {
  question.precision = meaning;
  const Advice advice = at_context(advisor.advise(question), context);
  if (advice.cannot_run || advice.basis == Basis::none ||
      ranked["input"]["precision"] == meaning.name)
    return ranked;
  Json answer = estimate_to_json(advice, context);
  answer["notes"].push_back(
      fmt::format("These figures are for {}, and `ranking` has the other formats of that width. {}",
                  meaning, ranked["verdict"].get<std::string>()));
  answer["ranking"] = std::move(ranked["ranking"]);
  return answer;
}

/// What was asked, as far as it can be read.
Json echo_parameters(const Json& values, const SettingTable& table) {
  Json input = Json::object();
  for (const Setting& setting : table) {
    for (const std::string& parameter : parameter_names(setting)) {
      const Json& value = find(values, parameter);
      if (value.is_null() || value.is_structured()) continue;
      const bool numeric = setting.json_type() != "string" && value.is_string();
      const auto number =
          numeric ? parse_number(value.get_ref<const std::string&>()) : std::nullopt;
      input[parameter] = number ? Json(*number) : value;
    }
  }
  if (input.contains("params_b")) input["N"] = Json(input["params_b"]);
  return input;
}

Json search_for_batch(const SearchRequest& request, const Advisor& advisor,
                      const LocalMachine& local) {
  Search search = search_from(request, advisor, local);
  search.contexts_were_asked = !search.contexts.empty();
  if (search.contexts.empty()) search.contexts = kUsualContexts;
  const Optimization optimization = optimize(std::move(search), advisor);
  if (!optimization.candidates.empty()) return optimization_to_json(optimization);
  throw Refusal(why_nothing_is_scored(optimization), {{"detail", optimization.unscored}});
}

}  // namespace

Estimator::Estimator(Advisor advisor, std::optional<Env> env)
    : advisor_(std::move(advisor)),
      local_{.models = {.env = std::move(env)}},
      vocabulary_(collect_vocabulary(advisor_)),
      estimate_table_(
          as_served(describe_settings(estimate_settings), vocabulary_, "precision",
                    fmt::format("The weights' format, such as {}, any GGUF type, or a width such "
                                "as 4-bit. Several, or `all`, are ranked (default: the one in the "
                                "model's name, or else NF4 or the engine's usual one)",
                                fmt::join(vocabulary_.precisions, ", ")))),
      optimize_table_(as_served(describe_settings(search_settings), vocabulary_, "context-length",
                                fmt::format("The contexts to try (default {}). With demand, give "
                                            "one, which only sizes the memory",
                                            fmt::join(kUsualContexts, ", ")))) {}

Json Estimator::estimate(const Json& values) const {
  EstimateRequest request;
  try {
    if (values.contains("q")) apply_parameters({words_setting(request)}, values);
    if (!request.words) return answer_estimate(values, nullptr);
  } catch (const Error& error) {
    throw refusal(error, values, estimate_table_);
  }
  return estimate_with_words(Json::object(), *request.words);
}

Json Estimator::estimate_with_words(Json values, std::string_view words) const {
  ReadQuestion read = read_question(words);
  if (!values.contains("model") && !values.contains("params_b") && !values.contains("N"))
    read.take_unknown_model();
  apply_words(read, estimate_table_, values);
  try {
    return answer_estimate(values, &read);
  } catch (const Error& error) {
    const Refusal refused = refusal(error, values, estimate_table_);
    if (read.notes().empty()) throw Refusal(refused);
    throw Refusal(fmt::format("{} {}", refused.what(), fmt::join(read.notes(), " ")),
                  refused.extra());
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

Json Estimator::answer_estimate(const Json& values, const ReadQuestion* words) const {
  EstimateRequest request;
  std::vector<std::string> notes = apply_parameters(estimate_settings(request), values);
  QuestionListRequest& subject = request.subject;
  const bool ranks_all = asks_for_all_formats(subject.precisions);
  if (words != nullptr) subject.shared.question.readings = words->notes();
  subject.ranks_by_default = ranks_all;
  auto& context_length = subject.shared.question.context_length;
  context_length = std::max(context_length, request.filled_context);
  QuestionList list = questions_from(subject, advisor_, local_);
  if (list.questions.size() == 1 && list.formats[0].empty() && !ranks_all)
    list.formats[0] = {default_precision(list.questions[0], advisor_, notes)};
  const int context = request.filled_context.value_or(kShortContext);
  Json answer;
  if (list.has_one_answer()) {
    const Advice advice = at_context(advisor_.advise(list.single()), context);
    require_figures(advice);
    answer = estimate_to_json(advice, context);
  } else {
    const auto formats = list.formats[0].empty() ? RankedFormats::usual : RankedFormats::named;
    answer = ranked_answer(rank_each(list, advisor_), formats, context);
    if (const auto meaning = words != nullptr ? estimators_meaning(subject, list) : std::nullopt)
      answer = led_by_meaning(std::move(answer), list.questions[0], *meaning, advisor_, context);
  }
  for (const std::string& note : notes) answer["notes"].push_back(note);
  return answer;
}

Json Estimator::answer_optimize(const Json& values) const {
  SearchRequest request{.subject = {.question = {.spell_setting = as_parameter}}};
  const std::vector<std::string> notes = apply_parameters(search_settings(request), values);
  Json answer =
      request.demand
          ? provision_to_json(plan_fleet(fleet_search_from(request, advisor_, local_), advisor_))
          : search_for_batch(request, advisor_, local_);
  for (const std::string& note : notes) answer["notes"].push_back(note);
  return answer;
}

Refusal Estimator::refusal(const Error& error, const Json& values,
                           const SettingTable& table) const {
  Json extra{{"supported", vocabulary_.architectures}, {"input", echo_parameters(values, table)}};
  if (const auto* detailed = dynamic_cast<const Refusal*>(&error)) extra.update(detailed->extra());
  const auto spelling = [&](std::string_view name) {
    const Setting* setting = find_setting(table, as_key(name));
    return as_parameter(setting != nullptr ? setting->json_name() : std::string(name));
  };
  return {respelt(error, spelling).describe(), std::move(extra)};
}

}  // namespace ecocompute
