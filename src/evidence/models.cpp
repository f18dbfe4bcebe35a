#include "evidence/models.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/json.hpp"
#include "core/text.hpp"
#include "embedded/model_table.hpp"
#include "evidence/weight_files.hpp"
#include "io/csv_table.hpp"
#include "io/files.hpp"

namespace ecocompute {
namespace {

/// Of a dense model's weights, the part that each expert repeats; 8x7B gives Mixtral's 46.7.
constexpr double kFeedForwardShare = 0.81;

struct KnownModel {
  ModelFacts facts;
  std::optional<std::string> hub_id;
};

const std::vector<KnownModel>& known_models() {
  static const std::vector<KnownModel> models = [] {
    using enum CsvColumn::Kind;
    const CsvTable csv(embedded::model_table(), "models.csv",
                       {{"name", text, true},
                        {"params_b", number, true},
                        {"active_b", number},
                        {"layers", number},
                        {"hub_id"}});
    std::vector<KnownModel> read;
    for (const CsvTable::Row& row : csv.rows()) {
      read.push_back({{.key = row.text("name").value_or(""),
                       .params_b = row.number("params_b"),
                       .counted_params_b = row.number("params_b"),
                       .mixture_of_experts = row.number("active_b").has_value(),
                       .active_b = row.number("active_b"),
                       .layers = row.count("layers")},
                      row.text("hub_id")});
    }
    return read;
  }();
  return models;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// "7b", "135m", "1.5b", and BLOOM's "1b7".
std::optional<double> billions(std::string_view word) {
  if (word.size() < 2 || !is_digit(word[0])) return std::nullopt;
  const std::size_t unit = word.find_first_not_of("0123456789.,");
  if (unit == std::string_view::npos) return std::nullopt;
  std::string digits = replace_all(std::string(word.substr(0, unit)), ",", ".");
  const std::string_view rest = word.substr(unit + 1);
  if (rest.size() == 1 && is_digit(rest[0]) && word[unit] == 'b') {
    digits += "." + std::string(rest);
  } else if (!rest.empty()) {
    return std::nullopt;
  }
  const auto value = parse_number(digits);
  if (!value || *value <= 0) return std::nullopt;
  if (word[unit] == 'm') return *value / 1000;
  return word[unit] == 'b' ? value : std::nullopt;
}

/// With "-" between words, and StableLM's "1_6b" as "1.6b".
std::string with_dashes(std::string name) {
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool decimal = name[i] == '_' && i > 0 && i + 2 < name.size() && is_digit(name[i - 1]) &&
                         (i == 1 || name[i - 2] == '-') && is_digit(name[i + 1]) &&
                         name[i + 2] == 'b';
    if (name[i] == '_' || name[i] == ' ' || name[i] == ':' || name[i] == '@')
      name[i] = decimal ? '.' : '-';
  }
  name = replace_all(replace_all(std::move(name), "b.", "b-"), "m.", "m-");
  return name.starts_with("meta-") ? name.substr(5) : name;
}

void read_size(std::string_view word, ModelFacts& facts) {
  const std::size_t times = word.find('x');
  if (times == std::string_view::npos) {
    facts.params_b = billions(word);
    return;
  }
  const auto experts = parse_number(word.substr(0, times));
  const auto each = billions(word.substr(times + 1));
  if (!experts || !each || *experts < 2) return;
  facts.mixture_of_experts = true;
  facts.params_b = rounded(*each * (1 + ((*experts - 1) * kFeedForwardShare)), 1);
  facts.active_b = *each * (1 + kFeedForwardShare);
}

/// Llama 4's "16e": the size beside it is that of one token's share.
bool counts_experts(const std::string& word) {
  return word.size() > 1 && word.back() == 'e' &&
         std::all_of(word.begin(), word.end() - 1, is_digit);
}

/// Whether the first size in the name may be something else than the model's, as in OLMoE-1B-7B.
bool leaves_size_open(const std::string& name) {
  const std::vector<std::string> words = split(name, '-');
  std::vector<double> sizes;
  for (const std::string& word : words) {
    if (const auto size = billions(word); size && word.back() == 'b') sizes.push_back(*size);
  }
  return std::ranges::any_of(words, counts_experts) ||
         std::ranges::any_of(sizes, [&](double size) { return size != sizes.front(); });
}

/// As the table spells it: Ollama's "llama3.1" is "llama-3.1", and its tags put the size first.
std::string table_spelling(std::string name) {
  const std::size_t digit = name.find_first_of("0123456789");
  if (digit != std::string::npos && digit > 0 && name.find('-') > digit) name.insert(digit, "-");
  if (!name.starts_with("llama-4-")) return name;
  for (const auto& [mark, model] : {std::pair{"-scout", "scout"},
                                    {"-16x17b", "scout"},
                                    {"-16e", "scout"},
                                    {"-maverick", "maverick"},
                                    {"-128x17b", "maverick"},
                                    {"-128e", "maverick"}}) {
    if (contains(name, mark)) return std::string("llama-4-") + model;
  }
  return name;
}

ModelFacts read_words(const std::string& name) {
  ModelFacts facts;
  const std::vector<std::string> words = split(name, '-');
  for (const std::string& word : words) {
    if (const auto active = word[0] == 'a' ? billions(word.substr(1)) : std::nullopt) {
      facts.active_b = active;
    } else if (!facts.params_b) {
      facts.key += (facts.key.empty() ? "" : "-") + word;
      read_size(word, facts);
    }
    facts.mixture_of_experts = facts.mixture_of_experts || facts.active_b || word == "moe" ||
                               counts_experts(word) || word == "mixtral" || word == "jamba";
  }
  if (words.size() == 1 && facts.params_b) facts.key.clear();
  return facts;
}

/// In what follows a known model's name.
bool names_a_derivative(const std::string& rest) {
  constexpr std::array marks{"-distill", "-draft", "-qwen", "-llama"};
  return std::ranges::any_of(marks, [&](const char* mark) { return contains(rest, mark); });
}

/// The longest entry that `name` starts with. A size in the name must be the entry's, so that
/// DeepSeek-R1-Distill-Qwen-7B is not taken for DeepSeek-R1.
const ModelFacts* find_known(const std::string& name, const ModelFacts& read) {
  const ModelFacts* found = nullptr;
  for (const auto& [facts, hub_id] : known_models()) {
    const std::string& key = facts.key;
    if (!name.starts_with(key) || (name.size() > key.size() && name[key.size()] != '-')) continue;
    const double ratio = read.params_b.value_or(0) / facts.params_b.value_or(1);
    const bool agrees =
        read.params_b ? ratio > 0.75 && ratio < 1.25 : !names_a_derivative(name.substr(key.size()));
    const bool names_active_size =
        read.params_b && facts.active_b && !contains(name, "-distill") &&
        (read.params_b == facts.active_b ||
         (leaves_size_open(name) && std::round(*facts.active_b) == read.params_b));
    if ((agrees || names_active_size) && (!found || key.size() > found->key.size())) found = &facts;
  }
  return found;
}

std::optional<double> first_number(const Json& config, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const auto value = find_number(config, key); value > 0 && value < 1e7) return value;
  }
  return std::nullopt;
}

/// From the shapes of a Llama-like decoder; within a few percent for its relatives.
std::optional<double> count_parameters(const Json& config, double experts) {
  const auto width = first_number(config, {"hidden_size", "n_embd", "d_model"});
  const auto layers = first_number(config, {"num_hidden_layers", "n_layer", "num_layers"});
  const auto vocabulary = first_number(config, {"vocab_size"});
  if (!width || !layers || !vocabulary) return std::nullopt;
  const double heads = first_number(config, {"num_attention_heads", "n_head"}).value_or(1);
  const double kv_heads = first_number(config, {"num_key_value_heads"}).value_or(heads);
  const double head_size = first_number(config, {"head_dim"}).value_or(*width / heads);
  const double inner =
      first_number(config, {"moe_intermediate_size", "intermediate_size", "ffn_dim"})
          .value_or(4 * *width);
  const std::string activation = find_string(config, "hidden_act").value_or("");
  const std::string type = find_string(config, "model_type").value_or("");
  const bool gated = activation == "silu" || type.starts_with("gemma") ||
                     (activation.empty() && config.contains("intermediate_size"));
  const Json& tie = find(config, "tie_word_embeddings");
  const bool tied = tie.is_boolean() ? tie.get<bool>() : !gated || type.starts_with("gemma");
  const double layer =
      *width * ((2 * head_size * (heads + kv_heads)) + ((gated ? 3 : 2) * inner * experts));
  return ((*layers * layer) + ((tied ? 1 : 2) * *vocabulary * *width)) / 1e9;
}

ModelFacts facts_from_config(const Json& config) {
  const double experts = first_number(config, {"num_local_experts", "num_experts",
                                               "n_routed_experts", "moe_num_experts"})
                             .value_or(1);
  ModelFacts facts{.counted_params_b = count_parameters(config, experts),
                   .mixture_of_experts = experts > 1};
  if (experts > 1) {
    facts.active_b =
        count_parameters(config, first_number(config, {"num_experts_per_tok"}).value_or(2));
  }
  if (const auto layers = first_number(config, {"num_hidden_layers", "n_layer", "num_layers"})) {
    facts.layers = std::max(1, static_cast<int>(*layers));
  }
  return facts;
}

/// What was counted wins over the name. Where they agree, published rows go by the name's size.
ModelFacts with_name(ModelFacts counted, const ModelFacts& named) {
  if (!counted.counted_params_b) return named;
  const double size = *counted.counted_params_b;
  const bool agree =
      named.counted_params_b && std::abs((*named.counted_params_b / size) - 1) < 0.03;
  counted.key = named.key;
  counted.params_b = agree ? named.params_b : rounded(size, size < 1 ? 6 : 2);
  return counted;
}

}  // namespace

std::string model_base_name(std::string_view name) {
  std::string base = lower(trim(name));
  while (base.ends_with('/')) base.pop_back();
  base.erase(0, base.find_last_of("/\\") + 1);
  if (base.ends_with(".gguf")) base.resize(base.size() - 5);
  return base;
}

ModelFacts facts_from_name(std::string_view name) {
  const std::string base = with_dashes(model_base_name(name));
  ModelFacts read = read_words(base);
  const ModelFacts* known = find_known(base, read);
  if (known == nullptr) {
    const std::string respelt = table_spelling(base);
    // Llama 4's "16x17b" is not sized as Mixtral's are.
    if (respelt.starts_with("llama-4-") && contains(base, "17b"))
      read = {.key = read.key, .mixture_of_experts = true};
    known = find_known(respelt, read);
  }
  // A tag without a size is whichever its publisher chose: for deepseek-r1, a distilled 8B.
  if (known != nullptr && !read.params_b && contains(name, ":") && !contains(name, "/") &&
      known->key.size() <= name.find(':') + 1) {
    return read;
  }
  if (known == nullptr) {
    if (leaves_size_open(base)) read.params_b.reset();
    return read;
  }
  ModelFacts facts = *known;
  // The published tables go by the size in the name.
  if (read.params_b && !contains(read.key, "8x") && *read.params_b > 0.75 * *known->params_b) {
    facts.params_b = read.params_b;
  }
  return facts;
}

ModelFacts facts_from_folder(const fs::path& folder) {
  ModelFacts named = facts_from_name(fs::weakly_canonical(folder).filename().string());
  if (!fs::exists(folder / "config.json")) {
    if (named.params_b) return named;
    throw unreadable_input(folder.string() + " has no config.json",
                           "Name a model's folder, or give its size with --params-b.");
  }
  ModelFacts facts = facts_from_config(language_config(folder));
  if (const auto counted = count_safetensors(folder)) facts.counted_params_b = counted;
  return with_name(facts, named);
}

std::optional<ModelFacts> facts_from_disk(const fs::path& path) {
  if (std::error_code absent; fs::is_directory(path, absent)) return facts_from_folder(path);
  const auto counted = facts_from_gguf(path);
  if (!counted) return std::nullopt;
  return with_name(*counted, facts_from_name(path.string()));
}

double typical_layers(double params_b) {
  constexpr std::array sizes{0.125, 0.5, 1.1, 1.5, 3.0, 7.0, 14.0, 32.0, 70.0, 405.0};
  constexpr std::array layers{16.0, 24.0, 22.0, 26.0, 32.0, 30.0, 44.0, 62.0, 80.0, 126.0};
  const double size = std::clamp(params_b, sizes.front(), sizes.back());
  std::size_t i = 1;
  while (sizes.at(i) < size) ++i;
  return std::lerp(layers.at(i - 1), layers.at(i),
                   std::log(size / sizes.at(i - 1)) / std::log(sizes.at(i) / sizes.at(i - 1)));
}

std::optional<std::string> hub_id_of(const std::string& key) {
  for (const auto& [facts, hub_id] : known_models()) {
    if (facts.key == key) return hub_id;
  }
  return std::nullopt;
}

std::optional<std::string> example_model(double params_b) {
  static const auto by_named_size = [] {
    std::vector<std::pair<double, std::string>> dense;
    for (const auto& [facts, hub_id] : known_models()) {
      if (hub_id && !facts.mixture_of_experts)
        dense.emplace_back(read_words(facts.key).params_b.value_or(0), *hub_id);
    }
    return dense;
  }();
  std::optional<std::string> nearest;
  double least = std::log(1.2);
  for (const auto& [size, hub_id] : by_named_size) {
    if (const double distance = std::abs(std::log(size / params_b)); distance < least) {
      least = distance;
      nearest = hub_id;
    }
  }
  return nearest;
}

}  // namespace ecocompute
