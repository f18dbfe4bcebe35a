// Names that leave a model's size open, such as "gemma3" or "TinyLlama".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/model.hpp"

namespace ecocompute {

/// The listed models that the name may mean, from the smallest. It is empty for a name that is no
/// family's, and for a brand with several generations, such as "llama".
std::vector<std::string> models_of_family(std::string_view name);

/// A few listed names that begin with an unknown one, or that it may be a misspelling of.
std::vector<std::string> similar_models(std::string_view name);

/// Whether some listed name or alias begins with these whole words.
bool begins_listed_model(std::string_view words);

/// The model's id on the hub. One row of the table stands for a base model and for its
/// instruction-tuned version, and this is the one that the name says. It is empty if that is
/// unknown.
std::string hub_id_as_named(const Model& model);

}  // namespace ecocompute
