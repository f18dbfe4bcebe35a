// A question in words, such as "is 4-bit worth it for a 7B model on an RTX 4090 at batch 8?". The
// command line, REST's `q` and MCP's `query` all read it here.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/setting_table.hpp"

namespace ecocompute {

inline constexpr std::size_t kLongestQuestionBytes = 1000;

struct ReadQuestion {
  /// The values that the words give to the settings of a question, as flags would give them.
  SettingTexts settings;
  /// Whether it asks which format is best.
  bool asks_for_ranking = false;
  /// The words that were passed over, of those that might have mattered.
  std::vector<std::string> unknown_words;
  /// Whether it adds different cards up, as in "3090 + 3060".
  bool mixes_cards = false;

  /// For a question that gets its model nowhere else: takes an unknown word that looks like a
  /// model's name for one, so that it is looked up or refused.
  void take_unknown_model();
  /// What the answer must say of the words, as sentences.
  std::vector<std::string> notes() const;
};

/// Several cards, models or formats become several values of one setting.
ReadQuestion read_question(std::string_view question);

}  // namespace ecocompute
