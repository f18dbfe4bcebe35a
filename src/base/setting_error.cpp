#include "base/setting_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace ecocompute {

std::string as_key(std::string_view name) { return replace_all(std::string(name), "-", "_"); }

Message::Message(const char* words) : text_(words) {
  for (auto at = text_.find("--"); at != std::string::npos; at = text_.find("--", at + 2))
    mentions_.push_back(at);
}

void Message::format(const std::string& words, fmt::format_args values) {
  text_ = fmt::vformat(words, values);
  // Formatted again with other marks in our words, the text differs exactly where those marks are.
  const std::string marked = fmt::vformat(replace_all(words, "--", "+-"), values);
  for (std::size_t at = 0; at < text_.size(); ++at) {
    if (text_[at] != marked[at]) mentions_.push_back(at);
  }
}

std::string_view Message::name_at(std::size_t dashes) const {
  const std::string_view rest = std::string_view(text_).substr(dashes + 2);
  const auto end = std::ranges::find_if(
      rest, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; });
  return {rest.begin(), end};
}

std::string Message::spelt(const Spelling& spelling) const {
  std::string text;
  std::size_t copied = 0;
  for (const std::size_t dashes : mentions_) {
    const std::string_view name = name_at(dashes);
    text += text_.substr(copied, dashes - copied) + spelling(name);
    copied = dashes + 2 + name.size();
  }
  return text + text_.substr(copied);
}

std::vector<std::string> Message::settings() const {
  std::vector<std::string> names;
  for (const std::size_t dashes : mentions_) names.emplace_back(name_at(dashes));
  return names;
}

SettingError::SettingError(const Message& cause, const Message& remedy)
    : Error(ExitCode::usage, cause.text(), remedy.text()),
      cause_message_(cause),
      remedy_message_(remedy) {}

Error respelt(const Error& error, const Spelling& spelling) {
  const auto* named = dynamic_cast<const SettingError*>(&error);
  if (named == nullptr) return error;
  return {error.code(), named->cause_message_.spelt(spelling),
          named->remedy_message_.spelt(spelling)};
}

std::vector<std::string> settings_at_fault(const Error& error) {
  const auto* named = dynamic_cast<const SettingError*>(&error);
  return named == nullptr ? std::vector<std::string>{} : named->cause_message_.settings();
}

}  // namespace ecocompute
