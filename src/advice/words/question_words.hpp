// The words of a question, which the readers of its parts use up one by one.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ecocompute {

struct QuestionWord {
  std::string typed;
  /// In lower case. It is emptied once the word has been understood.
  std::string text;
};

class QuestionWords {
 public:
  /// Splits at spaces and punctuation. A path, a repository or a tag stays one word.
  explicit QuestionWords(std::string_view question);

  std::size_t size() const { return words_.size(); }
  /// The word in lower case. It is empty once it was taken, and at any place past either end.
  const std::string& operator[](std::size_t at) const;
  bool is(std::size_t at, std::initializer_list<std::string_view> choices) const;
  bool has(std::initializer_list<std::string_view> choices) const;
  /// Whether the word begins with a digit.
  bool is_numeric(std::size_t at) const;

  /// The `count` words from `first` on, as they were typed. It is empty if any of them is gone.
  std::string run(std::size_t first, std::size_t count, std::string_view separator = " ") const;
  /// Gives the same, and marks those words as understood.
  std::string take(std::size_t first, std::size_t count = 1, std::string_view separator = " ");

  /// Notes a phrase that was taken only so that no reader would mistake a part of it.
  void pass_over(std::string phrase) { passed_over_.push_back(std::move(phrase)); }
  const std::vector<std::string>& passed_over() const { return passed_over_; }
  /// Whether the word counts tokens, requests or users, as the "10M" of "10M tokens a month" does.
  bool counts_traffic(std::size_t at) const;

 private:
  std::vector<QuestionWord> words_;
  std::vector<std::string> passed_over_;
};

/// Whether the word is a path, a repository, a link, a file's name or a tag such as "qwen3:8b".
bool is_whole_model_name(const std::string& word);

}  // namespace ecocompute
