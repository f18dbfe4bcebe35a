// The numbers in a question in words: lengths, watts, memory, traffic and the batch.
#pragma once

#include "advice/words/question_words.hpp"
#include "base/setting_table.hpp"

namespace ecocompute {

/// Takes each number that a word or a unit explains. It runs before the names are read, since "1M
/// context" would pass for a model and "batch 64 3090" for 64 cards.
void take_amounts(QuestionWords& words, SettingTexts& found);

/// Takes what could also have been part of a name, such as "b 16", "24GB VRAM" or a lone "32k".
void take_remaining_amounts(QuestionWords& words, SettingTexts& found);

}  // namespace ecocompute
