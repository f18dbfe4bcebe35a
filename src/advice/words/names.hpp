// The names in a question in words: formats, engines, models and cards. They are passed on as they
// were typed, and so are looked up by the same code as the value of a flag.
#pragma once

#include "advice/words/question_words.hpp"
#include "base/setting_table.hpp"

namespace ecocompute {

/// Takes the type of the KV cache, the formats, the baseline and the engine.
void take_software(QuestionWords& words, SettingTexts& found);

/// Whether a word such as "780M" or "4090M" is a laptop's GPU, and not a size in millions.
bool is_mobile_chip(const QuestionWords& words, std::size_t at);

void take_models(QuestionWords& words, SettingTexts& found);

/// Takes the cards, or else an architecture. The models must be gone, since a number before a card
/// counts it.
void take_cards(QuestionWords& words, SettingTexts& found);

}  // namespace ecocompute
