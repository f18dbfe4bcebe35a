#include "evidence/citations.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "base/file/text_file.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "embedded/citation_table.hpp"
#include "evidence/bundled_tables.hpp"
#include "formats/document.hpp"
#include "formats/report_reader.hpp"
#include "formats/session_file.hpp"

namespace ecocompute {
namespace {

using TopicWords = std::vector<std::string>;

const Json& citation_json() {
  static const Json parsed = Json::parse(embedded::citation_table());
  return parsed;
}

bool has(const TopicWords& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

Artifact read_artifact(const Json& entry) {
  const auto text = [&](const char* key) { return entry.value(key, ""); };
  Artifact artifact{.key = text("key"),
                    .entry = text("entry"),
                    .title = text("title"),
                    .year = entry.value("year", 0),
                    .publisher = text("publisher"),
                    .version = text("version"),
                    .note = text("note"),
                    .doi = text("doi"),
                    .url = text("url"),
                    .purpose = text("purpose"),
                    .ideas = entry.value("ideas", TopicWords{})};
  if (entry.contains("month")) artifact.month = entry.value("month", 0);
  for (const Json& results : entry.value("results", Json::array())) {
    artifact.results.push_back(
        {results.at("about").get<TopicWords>(), results.at("within").get<TopicWords>()});
  }
  return artifact;
}

TopicWords vocabulary() {
  std::set<std::string> words;
  for (const Artifact& artifact : known_artifacts()) {
    words.insert(artifact.ideas.begin(), artifact.ideas.end());
    for (const auto& [about, within] : artifact.results) {
      words.insert(about.begin(), about.end());
      words.insert(within.begin(), within.end());
    }
  }
  return {words.begin(), words.end()};
}

bool is_filler_word(std::string_view word) {
  static const TopicWords fillers = split("rtx nvidia geforce tesla on the and for of in", ' ');
  return has(fillers, word);
}

std::vector<Artifact> repositories_where(const auto& wanted) {
  std::vector<Artifact> found;
  std::ranges::copy_if(repository_artifacts(), std::back_inserter(found), wanted);
  return found;
}

/// The repositories that the topic names, or else those with a row that matches every card, engine
/// and format in the topic.
std::vector<Artifact> find_repositories(std::string_view topic) {
  TopicWords words = split(replace_all(lower(topic), ",", " "), ' ');
  std::erase_if(words, is_filler_word);
  if (words == TopicWords{"measurements"}) return repository_artifacts();
  std::vector<Artifact> named = repositories_where([&](const Artifact& each) {
    return words.size() == 1 && words[0].size() > 3 && contains(lower(each.title), words[0]);
  });
  if (!named.empty()) return named;
  NameCache names;
  std::set<std::string> credits;
  for (const Measurement& row : bundled_measurements()) {
    const Conditions& of = row.conditions;
    const auto describes = [&](const std::string& word) {
      return word == of.engine || word == of.gpu_arch || Precision(word).name == of.precision ||
             names.card(word).chip == names.card(of.gpu_model).chip;
    };
    if (std::ranges::all_of(words, describes)) credits.insert(row.source.credit);
  }
  return repositories_where(
      [&](const Artifact& each) { return credits.contains("github.com/" + each.title); });
}

/// Whether the text names this repository, and not one whose name begins the same.
bool names_repository(std::string_view text, const Artifact& repository) {
  const std::string& name = repository.title;
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos;
       at += name.size()) {
    if (!text.substr(at + name.size()).starts_with('-')) return true;
  }
  return false;
}

TopicWords topic_words(std::string_view topic) {
  const TopicWords known = vocabulary();
  const std::string text = replace_all(replace_all(lower(topic), ",", " "), "4090 d ", "4090d ");
  TopicWords words;
  for (std::string word :
       split(replace_all(replace_all(text, "llama-cpp", "llama.cpp"), "-", " "), ' ')) {
    if (is_filler_word(word)) continue;
    if (word.starts_with("rtx")) word.erase(0, 3);
    word = citation_json().at("synonyms").value(word, word);
    if (!has(known, word)) {
      const auto likely = closest_match(word, known);
      throw usage_error(
          fmt::format("'{}' is neither a file nor a known topic", word),
          fmt::format("{}The topics are {} and measurements. You can also name an engine, a card "
                      "or a format that `ecocompute list --all` shows.",
                      likely ? "Did you mean " + *likely + "? " : "", fmt::join(known, ", ")));
    }
    words.push_back(word);
  }
  return words;
}

bool covers(const Artifact::Results& results, const TopicWords& words) {
  const auto is_about = [&](const std::string& word) { return has(results.about, word); };
  return std::ranges::any_of(words, is_about) &&
         std::ranges::all_of(words, [&](const std::string& word) {
           return is_about(word) || has(results.within, word);
         });
}

std::vector<Artifact> artifacts_where(const auto& wanted) {
  std::vector<Artifact> found;
  std::ranges::copy_if(known_artifacts(), std::back_inserter(found), wanted);
  return found;
}

Sources sources_of_advice(const Json& answers) {
  TopicWords dois;
  std::set<std::string> credits;
  for (const Json& advice : answers) {
    for (const Json& row : find(advice, "evidence")) {
      if (const auto doi = find_string(row, "doi")) {
        dois.push_back(*doi);
      } else if (const auto credit = find_string(row, "credit")) {
        credits.insert(*credit);
      } else {
        // A row without a credit is the user's own, and was measured by the protocol.
        dois.push_back(artifacts_for_topic("protocol").at(0).doi);
      }
    }
  }
  std::vector<Artifact> cited =
      artifacts_where([&](const Artifact& artifact) { return has(dois, artifact.doi); });
  for (const Artifact& repository : repository_artifacts()) {
    if (std::ranges::any_of(credits,
                            [&](const auto& each) { return names_repository(each, repository); }))
      cited.push_back(repository);
  }
  return {std::move(cited), {credits.begin(), credits.end()}};
}

/// A short answer names only authors, in its line of credit.
Sources sources_of_short_answer(std::string_view text) {
  text.remove_prefix(text.find("\nData from ") + 1);
  const TopicWords words = split(replace_all(std::string(take_until(text, '\n')), ",", ""), ' ');
  std::vector<Artifact> cited = known_artifacts();
  std::ranges::copy_if(repository_artifacts(), std::back_inserter(cited),
                       [&](const Artifact& each) { return has(words, each.author); });
  return {.artifacts = std::move(cited), .are_by_author = true};
}

/// The protocol, and the datasets whose figures a sweep's table shows beside its own.
Sources sources_of_sessions(const fs::path& folder) {
  const fs::path table = folder / "results.csv";
  std::set<std::string> dois{artifacts_for_topic("protocol").at(0).doi};
  std::ifstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    for (const Artifact& artifact : known_artifacts()) {
      if (contains(line, artifact.doi)) dois.insert(artifact.doi);
    }
  }
  return {artifacts_where([&](const Artifact& artifact) { return dois.contains(artifact.doi); }),
          {}};
}

}  // namespace

const std::vector<Artifact>& known_artifacts() {
  static const std::vector<Artifact> artifacts = [] {
    std::vector<Artifact> read;
    for (const Json& entry : citation_json().at("artifacts")) read.push_back(read_artifact(entry));
    return read;
  }();
  return artifacts;
}

const std::vector<Artifact>& repository_artifacts() {
  static const std::vector<Artifact> artifacts = [] {
    std::vector<Artifact> made;
    for (const DataSource& source : data_sources()) {
      made.push_back({.key = replace_all(replace_all(lower(source.name), "/", "_"), "-", "_"),
                      .entry = "misc",
                      .title = source.name,
                      .version = source.commit,
                      .note = "Licence: " + source.licence,
                      .url = "https://" + source.credit(),
                      .purpose = source.about,
                      .author = source.name.substr(0, source.name.find('/'))});
    }
    return made;
  }();
  return artifacts;
}

std::vector<Artifact> artifacts_for_topic(std::string_view topic) {
  TopicWords words;
  try {
    words = topic_words(topic);
  } catch (const Error&) {
    if (std::vector<Artifact> found = find_repositories(topic); !found.empty()) return found;
    throw;
  }
  TopicWords about_results = words;
  for (const Artifact& artifact : known_artifacts()) {
    std::erase_if(about_results,
                  [&](const std::string& word) { return has(artifact.ideas, word); });
  }
  return artifacts_where([&](const Artifact& artifact) {
    return words.empty() ||
           std::ranges::any_of(
               words, [&](const std::string& word) { return has(artifact.ideas, word); }) ||
           std::ranges::any_of(artifact.results,
                               [&](const auto& results) { return covers(results, about_results); });
  });
}

Sources sources_of_file(const fs::path& path) {
  if (find_sessions(path).front() != path) return sources_of_sessions(path);
  const fs::path file = fs::is_directory(path) ? path / kSessionFileName : path;
  const std::string text = read_text(file);
  // Advice saved as it was printed has its sources under one of these headings, the second of which
  // is that of earlier releases.
  const bool lists_sources =
      contains(text, "\nThe nearest measure") || contains(text, "It rests on");
  if (syntax_by_extension(file) == Syntax::detect && !lists_sources &&
      contains(text, "\nData from "))
    return sources_of_short_answer(text);
  if (syntax_by_extension(file) == Syntax::detect && lists_sources) {
    std::vector<Artifact> cited =
        artifacts_where([&](const Artifact& artifact) { return contains(text, artifact.doi); });
    std::ranges::copy_if(repository_artifacts(), std::back_inserter(cited),
                         [&](const Artifact& each) { return names_repository(text, each); });
    return {std::move(cited), {}};
  }
  const Json document = parse_document(text, file.string(), syntax_by_extension(file)).value;
  const Json answers = document.is_array() ? document : Json::array({document});
  if (!answers.empty() && find(answers[0], "evidence").is_array())
    return sources_of_advice(answers);
  if (document_kind(document) != DocumentKind::other) return {artifacts_for_topic("protocol"), {}};
  throw invalid_input(file.string() + " is not a session, a report or saved advice",
                      "Save advice with `ecocompute advise ... --json > FILE`.");
}

}  // namespace ecocompute
