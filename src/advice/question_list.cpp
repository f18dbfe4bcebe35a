#include "advice/question_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <functional>

#include "base/setting_error.hpp"
#include "base/text.hpp"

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
    return has_size || !request.defaults_to_common_sizes ? NameList{""} : common_sizes();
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
                        "Leave it out, or ask about each model apart.");
  }
  return names;
}

bool are_of_one_model(const Question& one, const Question& other) {
  return one.model.name == other.model.name && one.params_b == other.params_b;
}

bool are_of_one_card(const Question& one, const Question& other) {
  return one.card.id == other.card.id && one.card.memory_gb == other.card.memory_gb &&
         one.cards == other.cards;
}

/// The named formats, each read as a single question would read it.
std::vector<Precision> read_precisions(const NameList& names, QuestionRequest request,
                                       const Question& first, const Advisor& advisor) {
  std::vector<Precision> precisions;
  for (const std::string& name : names) {
    request.precision = name;
    Question one = first;
    one.precision = setup_from(request, advisor).precision;
    // A ranking has its baseline as an entry, so a list may name it.
    if (one.precision != one.baseline) require_comparable(one);
    if (std::ranges::count(precisions, one.precision) == 0) precisions.push_back(one.precision);
  }
  return precisions;
}

}  // namespace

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
  take_list_of_names(table, "gpu", request.gpus, "; or several");
  take_list_of_names(table, "model", request.models, "; or several (default: common sizes)");
  take_list_of_names(table, "precision", request.precisions, "; several, or none, are ranked");
  return table;
}

std::vector<std::string> split_card_names(const std::vector<std::string>& texts,
                                          const Advisor& advisor, bool takes_any_name) {
  const auto is_known = [&](const std::string& text) {
    const std::string name = read_typed_card(text).name;
    return find_card_at_any_size(name) || advisor.find_card(name);
  };
  return split_names("gpu", texts, [&](const std::string& text, const NameList& pieces) {
    // Where a later piece is a card, a name that only resembles the first must not swallow it.
    if (pieces.size() > 1 && std::any_of(pieces.begin() + 1, pieces.end(), is_known)) return false;
    return takes_any_name || is_known(text);
  });
}

Question QuestionList::single() const {
  Question question = questions.at(0);
  question.precision = precisions.at(0);
  require_comparable(question);
  return question;
}

QuestionList questions_from(const QuestionListRequest& request, const Advisor& advisor,
                            const LocalMachine& local) {
  NameList cards = split_card_names(request.gpus, advisor,
                                    !request.shared.arch.empty() || request.shared.bandwidth_gb_s);
  if (cards.empty()) cards = {""};
  const NameList models = split_model_names(request, advisor, local);
  const NameList formats =
      split_names("precision", request.precisions,
                  [](const std::string& /*text*/, const NameList& /*pieces*/) { return false; });
  if (cards.size() * models.size() > kMostRankings) {
    throw setting_error({"{} cards and {} models make {} rankings, and the most is {}",
                         cards.size(), models.size(), cards.size() * models.size(), kMostRankings},
                        "Name fewer with --gpu or --model.");
  }
  QuestionList list;
  QuestionRequest one = request.shared;
  for (const std::string& card : cards) {
    for (const std::string& model : models) {
      one.gpu = card;
      one.model = model;
      Question question = question_from(one, advisor, local);
      const auto is_same = [&](const Question& other) {
        return are_of_one_card(question, other) && are_of_one_model(question, other);
      };
      if (std::ranges::none_of(list.questions, is_same))
        list.questions.push_back(std::move(question));
    }
  }
  list.precisions = read_precisions(formats, one, list.questions.front(), advisor);
  return list;
}

std::vector<Ranking> rank_each(const QuestionList& list, const Advisor& advisor) {
  std::vector<Ranking> rankings;
  for (const Question& question : list.questions) {
    if (Ranking ranking = advisor.rank(question, list.precisions, list.options); !ranking.empty())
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
    caveats.emplace_back(
        "A package's joules include its CPU and a card's do not, which flatters the card.");
  }
  return caveats;
}

}  // namespace ecocompute
