// The words that stand beside the flags of `advise`, `gate`, `optimize` and `measure`.
#pragma once

#include "advice/words/free_text.hpp"
#include "cli/subcommand.hpp"

namespace ecocompute {

/// The operands of a command whose bare words are a question.
Operands question_operands();

/// What the operands say. One that is a model's file or folder is taken whole.
ReadQuestion read_operands(const Arguments& arguments);

/// The flags, with the values that the words give. Throws a usage error if both give a value to one
/// setting, or if the words give one that `table` lacks.
SettingTexts with_words_as_flags(SettingTexts flags, const ReadQuestion& read,
                                 const SettingTable& table);

/// Fills a request from the flags and the words together.
template <typename Request>
Request request_with_words(const Arguments& arguments, const ReadQuestion& read,
                           SettingTable (*make_table)(Request&)) {
  Request request;
  const SettingTable table = make_table(request);
  apply_settings(table, with_words_as_flags(arguments.flags, read, table));
  return request;
}

/// The flags of `measure`, with its operand as --model.
Arguments with_operand_as_model(Arguments arguments, const Env& env);

}  // namespace ecocompute
