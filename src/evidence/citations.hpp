// The published EcoCompute artifacts, and which of them a topic or a result should cite.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.hpp"

namespace ecocompute {

inline constexpr const char* kAuthorFamily = "Zhang";
inline constexpr const char* kAuthorGiven = "Hongping";

/// Text that it lacks is empty.
struct Artifact {
  /// One set of its results. A topic names it with a word from `about` and others from either list.
  struct Results {
    std::vector<std::string> about;
    std::vector<std::string> within;
  };

  std::string key;
  /// BibTeX's "article", "techreport", "dataset" or "misc".
  std::string entry;
  std::string title;
  int year = 0;
  std::optional<int> month;
  std::string publisher;
  std::string version;
  std::string note;
  std::string doi;
  std::string url;
  std::string purpose;
  /// Words that call for it whatever else the topic says.
  std::vector<std::string> ideas;
  std::vector<Results> results;
  /// Of a repository of measurements, which has no year and no DOI. Empty for EcoCompute's author.
  std::string author;
};

const std::vector<Artifact>& known_artifacts();

/// The repositories whose figures are bundled.
const std::vector<Artifact>& repository_artifacts();

/// "fp8", "method", "int8 ada". Empty if none has such results. A word that EcoCompute's artifacts
/// lack, as in "vllm h100", turns to the repositories. Throws a usage error for an unknown word.
std::vector<Artifact> artifacts_for_topic(std::string_view topic);

struct Sources {
  std::vector<Artifact> artifacts;
  /// Who to thank for rows that are in no artifact.
  std::vector<std::string> other_credits;
};

/// For a session or a measured report, the protocol; for saved advice, the datasets of its rows.
/// Throws invalid_input for any other file.
Sources sources_of_file(const fs::path& path);

}  // namespace ecocompute
