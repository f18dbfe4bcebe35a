// The formats that a question's words mean, in the light of its engine, its card and its model.
#pragma once

#include <string>
#include <vector>

#include "advice/advisor.hpp"

namespace ecocompute {

// These note in the question's `readings` how they read a loose word. They throw a usage error,
// with suggestions, for a word that names no format.

/// Every format that the word may mean.
std::vector<Precision> read_formats(const std::string& typed, Question& question,
                                    const Advisor& advisor);

/// The one format that the word means in `setting`. Throws a usage error that lists the meanings
/// if neither the engine nor the format `beside` it leaves only one.
Precision read_one_format(const char* setting, const std::string& typed, Question& question,
                          const Advisor& advisor, const std::string& beside = {});

/// The same as read_formats, but within one engine, as a search needs.
std::vector<Precision> read_formats_to_search(const std::string& typed, Question& question,
                                              const Advisor& advisor);

/// The words for the format that the model's name or files state. They are empty if it states none,
/// or one that is the baseline or that cannot run as asked.
std::string read_stated_format(Question& question);

}  // namespace ecocompute
