// Several cards, models or formats in one question, as `advise` and /v1/estimate take them.
#pragma once

#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "advice/requests.hpp"

namespace ecocompute {

/// The names as they were typed. Each text may hold several, with commas between them.
struct QuestionListRequest {
  std::vector<std::string> gpus;
  std::vector<std::string> models;
  std::vector<std::string> precisions;
  /// All the other settings, which hold for each card and model alike.
  QuestionRequest shared;
  /// Whether a request without a format asks for a ranking. If so, one with no model and no size
  /// is about common sizes, and not a mistake.
  bool ranks_by_default = true;
  /// Whether a loose word must come down to one format, since the answer cannot be a ranking.
  bool needs_one_format = false;
};

/// Makes the table's setting `name` fill `field` with texts that may each hold several names.
void take_list_of_names(SettingTable& table, const char* name, std::vector<std::string>& field,
                        const char* more_help);

/// The value of `precision` that ranks the usual formats, whatever the model's name says.
inline constexpr const char* kAllFormats = "all";
bool asks_for_all_formats(const std::vector<std::string>& typed);

/// The settings of question_settings, in which gpu, model and precision take lists.
SettingTable question_list_settings(QuestionListRequest& request);

struct QuestionList {
  /// One for each card and model, in the order given, and card by card. None has a precision.
  std::vector<Question> questions;
  /// For each question, the formats to rank. If there are none, the usual ones are ranked.
  std::vector<std::vector<Precision>> formats;
  RankingOptions options;
  /// Whether the request named formats, and did not leave them to its models' names.
  bool formats_were_asked = false;

  /// Whether the formats are just those that the asker named, and not the meanings of a loose word.
  bool names_formats() const { return !formats.at(0).empty() && !options.precisions_are_loose; }
  /// Whether it comes down to one card, one model and one format.
  bool has_one_answer() const { return questions.size() == 1 && formats.at(0).size() == 1; }
  /// Whether it has one answer and names the format, and so asks for no ranking.
  bool is_single() const { return has_one_answer() && formats_were_asked; }
  /// The one question of a list that has one answer.
  Question single() const;
};

/// Throws a usage error as question_from does, and for a list that is too long.
QuestionList questions_from(const QuestionListRequest& request, const Advisor& advisor,
                            const LocalMachine& local = {});

/// The cards that the texts name. A comma inside brackets, or inside the name of one card, splits
/// nothing. With `takes_any_name`, a text is split only into known cards.
std::vector<std::string> split_card_names(const std::vector<std::string>& texts,
                                          const Advisor& advisor, bool takes_any_name = false);

/// A ranking for each of the list's questions. One that would be empty is left out.
std::vector<Ranking> rank_each(const QuestionList& list, const Advisor& advisor);

/// What a reader must know before comparing entries of different rankings, as sentences.
std::vector<std::string> comparison_caveats(const std::vector<Ranking>& rankings);

}  // namespace ecocompute
