#include "advice/question_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "advice/asked_formats.hpp"
#include "advice/asked_model.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/format_words.hpp"
#include "catalog/typed_card.hpp"

namespace ecocompute {
namespace {

/// These bound the work of one request.
constexpr std::size_t kMostNamesInList = 16;
constexpr std::size_t kMostRankings = 48;

using NameList = std::vector<std::string>;
/// Says whether a text with commas is one name, given the pieces that it would be split into.
using IsOneName = std::function<bool(const std::string&, const NameList&)>;

/// The sizes at which most open models are published.
NameList common_sizes() { return {"3B", "8B", "14B", "32B", "70B"}; }

NameList split_outside_brackets(const std::string& text) {
  NameList pieces(1);
  int depth = 0;
  for (const char c : text) {
    if (c == '(' || c == '[') ++depth;
    if ((c == ')' || c == ']') && depth > 0) --depth;
    if (c == ',' && depth == 0) {
      pieces.emplace_back();
    } else {
      pieces.back() += c;
    }
  }
  for (std::string& piece : pieces) piece = std::string(trim(piece));
  std::erase(pieces, "");
  return pieces;
}

NameList split_names(const char* setting, const NameList& texts, const IsOneName& is_one_name) {
  NameList names;
  const auto require_short = [&](const NameList& list) {
    if (list.size() > kMostNamesInList)
      throw setting_error({"--{} takes at most {} values", setting, kMostNamesInList});
  };
  for (const std::string& text : texts) {
    NameList pieces = split_outside_brackets(text);
    require_short(pieces);
    if (contains(text, ",") && is_one_name(text, pieces)) pieces = {text};
    if (pieces.empty()) throw setting_error({"--{} needs at least one value", setting});
    for (std::string& piece : pieces) {
      if (std::ranges::count(names, piece) == 0) names.push_back(std::move(piece));
    }
    require_short(names);
  }
  return names;
}

/// "1,5B" is one size in much of the world, and two in this flag.
void refuse_decimal_comma(const std::string& text, const NameList& pieces) {
  if (pieces.size() != 2 || contains(text, " ") || !parse_number(pieces[0])) return;
  std::string fraction = lower(pieces[1]);
  if (fraction.ends_with('b')) fraction.pop_back();
  if (!parse_number(fraction) || (fraction.size() > 1 && pieces[0] != "0")) return;
  throw setting_error({"--model '{}' may be one size or two", text},
                      {"Write {0}.{1}B for one, or {0}B,{1}B for two.", pieces[0], fraction});
}

NameList split_model_names(const QuestionListRequest& request, const Advisor& advisor,
                           const LocalMachine& local) {
  const bool has_size = request.shared.params_b.has_value();
  if (request.models.empty())
    return has_size || !request.ranks_by_default ? NameList{""} : common_sizes();
  const auto is_one_model = [&](const std::string& text, const NameList& pieces) {
    std::error_code unreadable;
    const auto is_its_row = [&](const Measurement& row) { return row.conditions.model == text; };
    if ((local.models.reads_paths && std::filesystem::exists(text, unreadable)) ||
        std::ranges::any_of(advisor.evidence().measurements, is_its_row))
      return true;
    refuse_decimal_comma(text, pieces);
    return has_size && !std::ranges::all_of(pieces, [](const std::string& piece) {
             return model_named(piece).params_b.has_value();
           });
  };
  NameList names = split_names("model", request.models, is_one_model);
  if (has_size && names.size() > 1) {
    throw setting_error("--params-b is the size of one model, and --model names several",
                        "Leave it out, or ask about one model at a time.");
  }
  return names;
}

/// Replaces the name of a family that has several sizes with those, and says so.
NameList with_families_listed(const NameList& names, QuestionRequest& request,
                              const Advisor& advisor, const LocalMachine& local) {
  NameList models;
  for (const std::string& name : names) {
    const NameList family = request.params_b ? NameList{} : family_named(name, advisor, local);
    if (family.size() < 2) {
      models.push_back(name);
      continue;
    }
    request.question.add_reading(
        fmt::format("'{}' comes in several sizes, so each is shown.", one_line(name)));
    models.insert(models.end(), family.begin(), family.end());
  }
  return models;
}

bool are_of_one_model(const Question& one, const Question& other) {
  return one.model.name == other.model.name && one.params_b == other.params_b;
}

bool are_of_one_card(const Question& one, const Question& other) {
  return one.card.id == other.card.id && one.card.memory_gb == other.card.memory_gb &&
         one.cards == other.cards;
}

/// Why nobody should be told to use the format, as a clause. It is empty if it is a usable one.
std::string why_format_is_no_pick(Question question, const std::string& format,
                                  const Advisor& advisor) {
  question.precision = read_formats(format, question, advisor).front();
  const Advice advice = advisor.estimate(question);
  if (advice.memory.fits == false) return "does not fit";
  return advice.decision.quality_fault ? "loses too much quality" : "";
}

/// The words for the model's own format, if the answer is to be about that alone. A ranking of an
/// unusable format would have a pick that no other answer agrees with.
NameList stored_format_to_rank(Question& question, const QuestionListRequest& request,
                               const Advisor& advisor) {
  const std::string stated = read_stated_format(question);
  if (stated.empty()) return {};
  const auto spelt = spelt_format(stated);
  const std::string name = spelt ? spelt->name : stated;
  const bool ranks = request.ranks_by_default && !request.needs_one_format;
  if (const std::string why = ranks ? why_format_is_no_pick(question, stated, advisor) : "";
      !why.empty()) {
    question.add_reading(
        fmt::format("The model's own {} {}, so other formats are ranked.", name, why));
    return {};
  }
  question.add_reading(fmt::format("The model is stored in {}. To rank other formats, give {} {}.",
                                   name, question.spell_setting("precision"), kAllFormats));
  return {stated};
}

/// Adds the question with the formats that the words `typed`, or else its model, call for.
void add_with_formats(QuestionList& list, Question question, NameList typed,
                      const QuestionListRequest& request, const Advisor& advisor) {
  if (const std::string baseline(trim(request.shared.baseline)); !baseline.empty()) {
    question.baseline =
        read_one_format("baseline", baseline, question, advisor, typed.empty() ? "" : typed[0]);
    require_comparable(question);
  }
  const bool ranks_all = asks_for_all_formats(typed);
  if (typed.empty()) typed = stored_format_to_rank(question, request, advisor);
  std::vector<Precision> formats;
  for (const std::string& word : ranks_all ? NameList{} : typed) {
    std::vector<Precision> meanings =
        request.needs_one_format
            ? std::vector{read_one_format("precision", word, question, advisor)}
            : read_formats(word, question, advisor);
    if (meanings.size() > 1) {
      list.options.precisions_are_loose = true;
      std::erase(meanings, question.baseline);
    }
    for (const Precision& meaning : meanings) {
      Question one = question;
      one.precision = meaning;
      // A ranking has its baseline as an entry, so a list may name it.
      if (one.precision != one.baseline) require_comparable(one);
      if (std::ranges::count(formats, meaning) == 0) formats.push_back(meaning);
    }
  }
  list.formats_were_asked = !request.precisions.empty();
  list.questions.push_back(std::move(question));
  list.formats.push_back(std::move(formats));
}

/// With neither a fit nor a measurement for the engine, a ranking would have no entry.
void require_engine_with_data(const Engine& engine, const Advisor& advisor) {
  const auto compares_in_it = [&](const Measurement& row) {
    return row.compares_energy() && engine == row.conditions.engine;
  };
  if (engine.empty() || engine.runtime ||
      std::ranges::any_of(advisor.evidence().measurements, compares_in_it))
    return;
  if (contains(engine.name, ",")) {
    throw usage_error(fmt::format("'{}' names several engines", engine),
                      "Ask about one engine at a time, or name none to get the likeliest.");
  }
  NameList covered;
  for (const Engine& each : known_engines()) {
    if (each.runtime || !engine_inside(each).empty()) covered.push_back(each.name);
  }
  throw usage_error(
      fmt::format("there is no data on the engine '{}'", engine),
      fmt::format("Name {}. Any other engine can be measured with `ecocompute measure`.",
                  joined_with_or(covered)));
}

}  // namespace

bool asks_for_all_formats(const std::vector<std::string>& typed) {
  return typed.size() == 1 && equals_ignoring_case(trim(typed[0]), kAllFormats);
}

void take_list_of_names(SettingTable& table, const char* name, std::vector<std::string>& field,
                        const char* more_help) {
  Setting& setting = *std::ranges::find(table, name, &Setting::name);
  // The table would split a value whose name ended in ",..." at every comma.
  setting.value_name += "[,...]";
  setting.help += more_help;
  setting.field = &field;
}

SettingTable question_list_settings(QuestionListRequest& request) {
  SettingTable table = question_settings(request.shared);
  take_list_of_names(table, "gpu", request.gpus, ". Several are compared");
  take_list_of_names(table, "model", request.models,
                     ". Several are compared (default: common sizes)");
  take_list_of_names(
      table, "precision", request.precisions,
      ". Several, or all, are ranked (default: all, or the one in the model's name)");
  return table;
}

std::vector<std::string> split_card_names(const std::vector<std::string>& texts,
                                          const Advisor& advisor, bool takes_any_name) {
  const auto is_known = [&](const std::string& text) {
    const TypedCard typed = read_typed_card(text);
    return find_typed_card(typed) || advisor.find_card(typed.name);
  };
  return split_names("gpu", texts, [&](const std::string& text, const NameList& pieces) {
    // Where a later piece is a card, a name that only resembles the first must not swallow it.
    if (pieces.size() > 1 && std::any_of(pieces.begin() + 1, pieces.end(), is_known)) return false;
    return takes_any_name || is_known(text);
  });
}

Question QuestionList::single() const {
  Question question = questions.at(0);
  question.precision = formats.at(0).at(0);
  require_comparable(question);
  return question;
}

QuestionList questions_from(const QuestionListRequest& request, const Advisor& advisor,
                            const LocalMachine& local) {
  NameList cards = split_card_names(request.gpus, advisor,
                                    !request.shared.arch.empty() || request.shared.bandwidth_gb_s);
  if (cards.empty()) cards = {""};
  QuestionRequest one = request.shared;
  const NameList models =
      with_families_listed(split_model_names(request, advisor, local), one, advisor, local);
  const NameList formats =
      split_names("precision", request.precisions,
                  [](const std::string& /*text*/, const NameList& /*pieces*/) { return false; });
  if (cards.size() * models.size() > kMostRankings) {
    throw setting_error({"{} cards and {} models make {} rankings, and the most is {}",
                         cards.size(), models.size(), cards.size() * models.size(), kMostRankings},
                        "Name fewer with --gpu or --model.");
  }
  QuestionList list;
  if (!formats.empty()) one.precision = formats.front();
  for (const std::string& card : cards) {
    for (const std::string& model : models) {
      one.gpu = card;
      one.model = model;
      Question question = subject_from(one, advisor, local);
      const auto is_same = [&](const Question& other) {
        return are_of_one_card(question, other) && are_of_one_model(question, other);
      };
      if (std::ranges::none_of(list.questions, is_same))
        add_with_formats(list, std::move(question), formats, request, advisor);
    }
  }
  if (!list.is_single()) require_engine_with_data(list.questions.front().engine, advisor);
  return list;
}

std::vector<Ranking> rank_each(const QuestionList& list, const Advisor& advisor) {
  std::vector<Ranking> rankings;
  for (std::size_t at = 0; at < list.questions.size(); ++at) {
    if (Ranking ranking = advisor.rank(list.questions[at], list.formats[at], list.options);
        !ranking.empty())
      rankings.push_back(std::move(ranking));
  }
  return rankings;
}

std::vector<std::string> comparison_caveats(const std::vector<Ranking>& rankings) {
  const Question& first = rankings.at(0).front().question;
  const auto any_differs = [&](const auto& differs) {
    return std::ranges::any_of(
        rankings, [&](const Ranking& ranking) { return differs(ranking.front().question); });
  };
  std::vector<std::string> caveats;
  if (any_differs([&](const Question& other) { return !are_of_one_model(first, other); })) {
    caveats.emplace_back("We do not rank the quality of different models.");
    caveats.emplace_back("Each loss of quality is against that same model at 16 bits.");
  }
  if (any_differs([&](const Question& other) {
        return other.card.watts_cover_package != first.card.watts_cover_package;
      })) {
    caveats.emplace_back("A whole chip's energy includes its CPU, and a graphics card's does not.");
  }
  return caveats;
}

}  // namespace ecocompute
