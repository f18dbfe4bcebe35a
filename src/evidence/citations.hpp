// The published EcoCompute artifacts, and which of them a topic or a result should cite.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file/files.hpp"

namespace ecocompute {

inline constexpr const char* kAuthorFamily = "Zhang";
inline constexpr const char* kAuthorGiven = "Hongping";

/// A paper, dataset or repository that can be cited. A text field that does not apply is empty.
struct Artifact {
  /// One set of the artifact's results. A topic matches it if at least one of the topic's words is
  /// in `about`, and all the others are in either list.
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
  /// Keywords that select the artifact, whatever else the topic says.
  std::vector<std::string> ideas;
  std::vector<Results> results;
  /// The owner of a repository of measurements, which has no year and no DOI. It is empty for the
  /// artifacts of EcoCompute's own author.
  std::string author;
};

const std::vector<Artifact>& known_artifacts();

/// The repositories whose figures are bundled.
const std::vector<Artifact>& repository_artifacts();

/// The artifacts for a topic such as "fp8", "method" or "int8 ada", or none if no artifact has such
/// results. A topic with a word that EcoCompute's artifacts lack, as in "vllm h100", is looked up
/// among the repositories. Throws a usage error for an unknown word.
std::vector<Artifact> artifacts_for_topic(std::string_view topic);

struct Sources {
  std::vector<Artifact> artifacts;
  /// Who to thank for rows that are in no artifact.
  std::vector<std::string> other_credits;
  /// Whether the file names only authors, so that these are all their artifacts.
  bool are_by_author = false;
};

/// What to cite for a file or a folder: the protocol for a session, a report or a folder of
/// sessions, and for a sweep or saved advice the datasets whose figures it shows. Throws
/// invalid_input for any other file.
Sources sources_of_file(const fs::path& path);

}  // namespace ecocompute
