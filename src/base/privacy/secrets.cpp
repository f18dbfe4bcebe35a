#include "base/privacy/secrets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <mutex>
#include <set>

#include "base/error.hpp"
#include "base/privacy/secret_search.hpp"
#include "base/text.hpp"

namespace ecocompute {
namespace {

/// A shorter secret may well be part of an innocent word, so only a whole word counts as it.
constexpr std::size_t kShortestUnmistakable = 8;
/// With no name before it, a value of the environment must be this long to count in a command.
constexpr std::size_t kShortestUnnamed = 12;

/// It reads the variables of the process and not those of an Env, because any text that is shown or
/// saved must be free of the real secrets, wherever it comes from.
class KnownSecrets {
 public:
  static KnownSecrets& of_process() {
    static KnownSecrets known;
    return known;
  }

  void add(std::string_view value) {
    const std::scoped_lock lock(mutex_);
    if (value.size() >= 3) values_.insert({std::string(value), percent_encoded(value)});
  }

  /// The variable that holds `value`: one of the environment's, `wanted`, or `wanted` with a
  /// number.
  std::string choose_variable(const std::string& value, const std::string& wanted) {
    add(value);
    const auto holds_it = [&](const auto& variable) { return variable.second == value; };
    const auto named = std::ranges::find_if(of_environment_, holds_it);
    if (named != of_environment_.end() && environment_value(wanted) != value) return named->first;
    const std::scoped_lock lock(mutex_);
    for (int number = 1;; ++number) {
      const std::string name = number == 1 ? wanted : fmt::format("{}_{}", wanted, number);
      const auto set = environment_value(name);
      if (set ? *set == value : holds_it(*ours_.try_emplace(name, value).first)) return name;
    }
  }

  std::map<std::string, std::string> ours() const {
    const std::scoped_lock lock(mutex_);
    return ours_;
  }

  const std::map<std::string, std::string>& of_environment() const { return of_environment_; }

  std::vector<SecretPlace> places_in(std::string_view text) const {
    const auto in_word = [&](std::size_t at) {
      return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
    };
    std::vector<SecretPlace> places;
    const std::scoped_lock lock(mutex_);
    for (const std::string& value : values_) {
      for (auto at = text.find(value); at != std::string::npos; at = text.find(value, at + 1)) {
        const std::size_t end = at + value.size();
        if (value.size() >= kShortestUnmistakable || (!in_word(at - 1) && !in_word(end)))
          places.push_back({at, end});
      }
    }
    return places;
  }

  /// Returns even an empty value, which is how a user says that no key is needed.
  static std::optional<std::string> environment_value(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value == nullptr ? std::nullopt : std::optional<std::string>(value);
  }

 private:
  KnownSecrets() {
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string_view text = *entry;
      const std::string_view name = text.substr(0, text.find('='));
      const std::string_view value = text.substr(std::min(name.size() + 1, text.size()));
      if (value.size() < kShortestUnmistakable || !is_secret(name, value)) continue;
      of_environment_.emplace(name, value);
      for (const std::string& line : split(replace_all(std::string(value), "\r", "\n"), '\n')) {
        if (line.size() >= kShortestUnmistakable) values_.insert({line, percent_encoded(line)});
      }
    }
  }

  mutable std::mutex mutex_;
  std::set<std::string> values_;
  std::map<std::string, std::string> of_environment_;
  /// Those that were taken out of commands, by variable.
  std::map<std::string, std::string> ours_;
};

/// Finds a command's secrets, including any secret of the environment that has no name before it.
std::vector<SecretPlace> secrets_of_command(const ShellLine& line) {
  std::vector<SecretPlace> places = find_secrets(line);
  const std::string& text = line.text();
  for (const auto& [name, value] : KnownSecrets::of_process().of_environment()) {
    // A password may be a plain word, which a command can hold for another reason.
    const bool is_word = std::ranges::all_of(value, [](char c) { return c >= 'a' && c <= 'z'; });
    if (value.size() < kShortestUnnamed || is_word) continue;
    for (auto at = text.find(value); at != std::string::npos; at = text.find(value, at + 1)) {
      const SecretPlace place{at, at + value.size(), name};
      const auto overlaps = [&](const SecretPlace& other) {
        return other.begin < place.end && place.begin < other.end;
      };
      if (std::ranges::none_of(places, overlaps)) places.push_back(place);
    }
  }
  std::ranges::sort(places, {}, &SecretPlace::begin);
  return places;
}

/// The places may overlap.
std::string with_places_hidden(std::string_view text, std::vector<SecretPlace> places) {
  std::ranges::sort(places, {}, &SecretPlace::begin);
  std::string hidden;
  std::size_t done = 0;
  for (const SecretPlace& place : places) {
    if (place.begin >= done) (hidden += text.substr(done, place.begin - done)) += kHiddenSecret;
    done = std::max(done, place.end);
  }
  return hidden += text.substr(done);
}

/// Whether the command may set the variable itself: by `NAME=...`, by `read NAME`, or from a file
/// that it reads with `.` or `source`.
bool may_set_itself(const ShellLine& line, const SecretPlace& place) {
  const std::string text = " " + replace_all(line.text(), ";", " ");
  const std::string assignment = " " + place.variable + "=";
  if (contains(text, assignment)) {
    return !contains(text, assignment + "$" + place.variable) &&
           !contains(text, assignment + "${" + place.variable);
  }
  // We write braces, and a command that only activates a Python environment still needs its key.
  const bool may_be_ours = line.text()[place.begin + 1] == '{';
  return !may_be_ours &&
         std::ranges::any_of(std::array{" . ", " source ", " read ", " eval "},
                             [&](const char* word) { return contains(text, word); });
}

void refuse_line_break(std::string_view key, const std::string& source) {
  if (key.find_first_of("\r\n") == std::string_view::npos) return;
  throw usage_error(source + " has a line break (CR or LF) in it",
                    "Give only the key itself, on one line.");
}

}  // namespace

std::string without_secrets(std::string_view text) {
  std::vector<SecretPlace> places = find_secrets(text);
  std::ranges::move(KnownSecrets::of_process().places_in(text), std::back_inserter(places));
  return with_places_hidden(text, std::move(places));
}

std::string with_secrets_as_variables(const std::string& command) {
  KnownSecrets& known = KnownSecrets::of_process();
  const ShellLine line(command);
  std::vector<ShellLine::Replacement> replacements;
  for (const auto& [begin, end, variable, is_reference] : secrets_of_command(line)) {
    if (is_reference) {
      known.add(KnownSecrets::environment_value(variable).value_or(""));
    } else {
      replacements.push_back(
          {begin, end, known.choose_variable(line.text().substr(begin, end - begin), variable)});
    }
  }
  return line.with_variables(replacements);
}

std::string with_secrets_ignored(const std::string& command) {
  const ShellLine line(with_secrets_as_variables(command));
  const std::vector<SecretPlace> places = find_secrets(line);
  return places.empty() ? command : with_places_hidden(line.text(), places);
}

std::map<std::string, std::string> secret_variables_in(std::string_view text) {
  auto variables = KnownSecrets::of_process().ours();
  std::erase_if(variables,
                [&](const auto& variable) { return !contains(text, "${" + variable.first + "}"); });
  return variables;
}

void require_secret_variables(const std::vector<std::string>& commands) {
  const auto ours = KnownSecrets::of_process().ours();
  std::set<std::string> unset;
  for (const std::string& command : commands) {
    const ShellLine line(command);
    for (const SecretPlace& place : find_secrets(line)) {
      if (!place.is_reference || ours.contains(place.variable)) continue;
      if (const auto value = KnownSecrets::environment_value(place.variable)) {
        refuse_line_break(*value, place.variable);
      } else if (!may_set_itself(line, place)) {
        unset.insert(place.variable);
      }
    }
  }
  if (unset.empty()) return;
  throw usage_error(
      fmt::format("{} {} not set", fmt::join(unset, " and "), unset.size() == 1 ? "is" : "are"),
      "A key or password in a command is never saved, so it is read from the environment. Export "
      "it under that name, and run this again.");
}

void check_secrets_in(const std::string& command) {
  const ShellLine line(command);
  for (const SecretPlace& place : find_secrets(line)) {
    refuse_line_break(line.text().substr(place.begin, place.end - place.begin),
                      "a key in a command");
  }
}

std::string accept_secret(std::string_view key, const std::string& source) {
  key = trim(key);
  refuse_line_break(key, source);
  if (key.size() >= kShortestUnmistakable) KnownSecrets::of_process().add(key);
  return std::string(key);
}

}  // namespace ecocompute
