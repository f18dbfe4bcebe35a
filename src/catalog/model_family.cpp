#include "catalog/model_family.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "catalog/model.hpp"
#include "catalog/model_table.hpp"

namespace ecocompute {
namespace {

/// As model_spelling, without the words that a family's name may end in.
std::string family_spelling(std::string_view name) {
  std::string spelling = model_spelling(replace_all(lower(trim(name)), " ", "-"));
  for (const std::string_view ending : {"-latest-", "-gguf-", "-instruct-", "-chat-", "-it-"}) {
    if (spelling.ends_with(ending)) spelling.resize(spelling.size() - ending.size() + 1);
  }
  return spelling.starts_with("meta-") ? spelling.substr(5) : spelling;
}

/// The name without its last word, if that is a size such as "8b", "270m", "8x7b" or "e4b".
std::string_view without_size(std::string_view name) {
  const std::size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return name;
  const std::string_view word = name.substr(dash + 1);
  const bool is_size = word.size() > 1 && (word.ends_with('b') || word.ends_with('m')) &&
                       word.find_first_not_of("0123456789.xea") == word.size() - 1 &&
                       word.find_first_of("0123456789") != std::string_view::npos;
  return is_size ? name.substr(0, dash) : name;
}

/// One name for each row, from the smallest model. The row's own name is better known than an
/// alias, unless it is of another family.
std::vector<std::string> by_size(const std::vector<std::string>& names, std::string_view spelling) {
  std::set<std::string> rows;
  std::set<std::pair<double, std::string>> sized;
  for (const std::string& name : names) {
    const Model listed = listed_model(model_spelling(name)).value();
    const bool is_of_family = model_spelling(listed.key).starts_with(spelling);
    // "mistral-8x7b" is only a common slip for Mixtral.
    if ((is_of_family || !listed.mixture_of_experts) && rows.insert(listed.key).second)
      sized.emplace(listed.total_b, is_of_family ? listed.key : name);
  }
  std::vector<std::string> sorted;
  for (const auto& [size, name] : sized) sorted.push_back(name);
  return sorted;
}

}  // namespace

std::vector<std::string> models_of_family(std::string_view name) {
  constexpr std::size_t most_named_sizes = 4;
  const std::string spelling = family_spelling(name);
  std::vector<std::string> relatives = listed_model_names(spelling);
  const bool has_generation = spelling.find_first_of("0123456789") != std::string::npos;
  std::vector<std::string> sizes;
  bool has_generations = false;
  for (const std::string& relative : relatives) {
    const std::string family = model_spelling(without_size(relative));
    if (family.size() > spelling.size()) {
      // A generation is a number alone, as the 3.1 of Llama is.
      const std::size_t letter = family.find_first_not_of("0123456789-", spelling.size());
      has_generations = has_generations || letter == std::string::npos;
    } else if (family == spelling && without_size(relative) != relative) {
      sizes.push_back(relative);
    }
  }
  // Nobody who says "llama" or "gemma" today means the first one.
  const bool is_one_word = std::ranges::count(spelling, '-') == 1;
  if (has_generations && !has_generation && is_one_word) return {};
  if (!sizes.empty() || !has_generation) return by_size(sizes, spelling);
  // Some families give their sizes names, such as "micro" and "small".
  std::erase_if(relatives, [&](const std::string& relative) {
    // The 4 of "qwen3 4" is only the start of a size.
    const std::string rest = model_spelling(relative).substr(spelling.size());
    return rest.starts_with("b-") || rest.starts_with("m-");
  });
  relatives = by_size(relatives, spelling);
  return relatives.size() <= most_named_sizes ? relatives : std::vector<std::string>{};
}

std::vector<std::string> similar_models(std::string_view name) {
  constexpr std::size_t most = 8;
  const auto families = [](std::string_view start) {
    std::vector<std::string> found;
    for (const std::string& listed : listed_model_names(start)) {
      if (std::string family(without_size(listed)); std::ranges::count(found, family) == 0)
        found.push_back(std::move(family));
    }
    return found;
  };
  const std::string spelling = family_spelling(name);
  std::vector<std::string> similar = families(spelling);
  std::erase_if(similar, [&](const auto& family) { return model_spelling(family) == spelling; });
  // The shortest names are those of the main lines.
  std::ranges::stable_sort(similar, {}, &std::string::size);
  similar.resize(std::min(similar.size(), most));
  std::ranges::sort(similar);
  if (!similar.empty() || name.size() < 4) return similar;
  const auto likely = closest_match(name, families(""));
  return likely ? std::vector{*likely} : similar;
}

bool begins_listed_model(std::string_view words) {
  return !listed_model_names(family_spelling(words)).empty();
}

std::string hub_id_as_named(const Model& model) {
  const auto tuning_in = [](std::string_view name) {
    const std::string spelling = model_spelling(replace_all(model_base_name(name), " ", "-"));
    for (const std::string_view ending : {"-Instruct", "-Chat", "-it"}) {
      if (contains(spelling, lower(ending) + "-")) return ending;
    }
    return std::string_view();
  };
  const std::string& id = model.hub_id;
  const std::string_view tuning = tuning_in(model.name);
  // Qwen3 gives its tuned models the plain names.
  if (id.empty() || tuning.empty() || !tuning_in(id).empty() || model.key.starts_with("qwen3"))
    return id;
  // Where the id goes on after the size, the place of the word is anybody's guess.
  if (const std::string base = model_base_name(id); without_size(base) == base) return {};
  return id + std::string(model.key.starts_with("gemma") ? "-it" : tuning);
}

}  // namespace ecocompute
