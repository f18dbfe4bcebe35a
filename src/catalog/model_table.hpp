// The rows of data/models.csv. A row is parsed only when a name asks for it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/model.hpp"

namespace ecocompute {

/// A name in lower case as its runs of letters and of digits, each followed by "-". This makes one
/// spelling of "llama3.1-8b", "llama-3_1-8b" and "llama-3-1-8b".
std::string model_spelling(std::string_view name);

/// The row that has this spelling of its name or of an alias. Its `name` is the one that matched,
/// and its `key` is the row's own name.
std::optional<Model> listed_model(std::string_view spelling);

/// Every name and alias in the table, in alphabetical order, or those whose spelling so begins.
std::vector<std::string> listed_model_names(std::string_view start = {});

/// Whether the table has models whose names are this spelling and then a size.
bool lists_sizes_of(std::string_view spelling);

/// The listed model that a name without a size stands for, given its size in billions.
std::optional<Model> listed_model_of_size(std::string_view name, double size_b);

}  // namespace ecocompute
