// Errors that name settings. Each interface has its own way to write a setting's name, so such an
// error remembers where the names stand in its text.
#pragma once

#include <fmt/base.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace ecocompute {

/// Gives a setting's name, such as "params-b", as one interface writes it.
using Spelling = std::function<std::string(std::string_view name)>;

/// The name as a key of a YAML file or a JSON object, such as "params_b".
std::string as_key(std::string_view name);

/// A text in which `--name` stands for a setting. Only our own words can name one: a value that is
/// formatted into them stays as it is, whatever it looks like.
class Message {
 public:
  Message(const char* words = "");

  /// Formats as fmt::format does. `--{}` takes the setting's name from a value.
  template <typename First, typename... Rest>
  Message(fmt::format_string<const First&, const Rest&...> words, const First& first,
          const Rest&... rest) {
    format(std::string(words.get().begin(), words.get().end()),
           fmt::make_format_args(first, rest...));
  }

  /// The text with each setting spelt as a flag, as the command line writes it.
  const std::string& text() const { return text_; }
  std::string spelt(const Spelling& spelling) const;
  /// The names of its settings, in the order in which they appear.
  std::vector<std::string> settings() const;

 private:
  void format(const std::string& words, fmt::format_args values);
  std::string_view name_at(std::size_t dashes) const;

  std::string text_;
  /// Where the dashes before each name begin.
  std::vector<std::size_t> mentions_;
};

/// A usage error that names settings. Read as a plain Error, it spells them as flags.
class SettingError : public Error {
 public:
  SettingError(const Message& cause, const Message& remedy);

 private:
  friend Error respelt(const Error& error, const Spelling& spelling);
  friend std::vector<std::string> settings_at_fault(const Error& error);

  Message cause_message_;
  Message remedy_message_;
};

inline SettingError setting_error(const Message& cause, const Message& remedy = {}) {
  return {cause, remedy};
}

/// The same error for another interface. One that names no setting is unchanged.
Error respelt(const Error& error, const Spelling& spelling);

/// The names of the settings that the error's cause speaks of, in its order.
std::vector<std::string> settings_at_fault(const Error& error);

}  // namespace ecocompute
