#include "catalog/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/csv/csv_table.hpp"
#include "base/text.hpp"
#include "embedded/model_table.hpp"

namespace ecocompute {
namespace {

/// The share of a dense model's weights that each expert repeats. With it, 8x7B gives Mixtral's
/// 46.7 billion.
constexpr double kFeedForwardShare = 0.81;
/// Of a mixture's weights, the share that one token usually uses.
constexpr double kUsualActiveShare = 0.12;

Model read_listed_model(const CsvTable::Row& row) {
  const auto cell = [&](const char* name) { return row.number(name).value_or(0); };
  Model model{.key = row.text("name").value_or(""),
              .hub_id = row.text("hub_id").value_or(""),
              .params_b = cell("params_b"),
              .counted = true,
              .shape_known = cell("query_width") > 0,
              .mixture_of_experts = cell("active_b") > 0,
              .context_limit = row.count("context_limit"),
              .total_b = cell("params_b"),
              .active_b = row.number("active_b").value_or(cell("params_b")),
              .layers = cell("layers")};
  if (!model.shape_known) return model;
  model.query_width = cell("query_width");
  model.kv_width = cell("kv_width");
  model.kv_heads = cell("kv_heads");
  model.full_attention = cell("full_attention");
  model.window = cell("window");
  model.embedding_b = cell("embedding_b");
  model.tied = cell("tied") > 0;
  model.expert_share = cell("active_experts") / row.number("experts").value_or(1);
  return model;
}

const std::vector<Model>& listed_models() {
  static const std::vector<Model> models = [] {
    std::vector<CsvColumn> columns{{"name"}, {"hub_id"}};
    for (const char* name :
         {"params_b", "active_b", "layers", "query_width", "kv_width", "kv_heads", "full_attention",
          "window", "embedding_b", "tied", "experts", "active_experts", "context_limit"})
      columns.push_back({name, CsvColumn::Kind::number});
    const CsvTable csv(embedded::model_table(), "models.csv", columns);
    std::vector<Model> read;
    for (const CsvTable::Row& row : csv.rows()) read.push_back(read_listed_model(row));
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

void read_size(std::string_view word, Model& model) {
  const std::size_t times = word.find('x');
  if (times == std::string_view::npos) {
    model.params_b = billions(word);
    return;
  }
  const auto experts = parse_number(word.substr(0, times));
  const auto each = billions(word.substr(times + 1));
  if (!experts || !each || *experts < 2) return;
  model.mixture_of_experts = true;
  model.params_b = std::round(10 * *each * (1 + ((*experts - 1) * kFeedForwardShare))) / 10;
  model.active_b = *each * (1 + kFeedForwardShare);
}

/// Whether the word counts experts, as Llama 4's "16e" does. The size beside it is then that of the
/// active weights.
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

Model read_words(const std::string& name) {
  Model model;
  const std::vector<std::string> words = split(name, '-');
  for (const std::string& word : words) {
    if (const auto active = word[0] == 'a' ? billions(word.substr(1)) : std::nullopt) {
      model.active_b = *active;
      model.mixture_of_experts = true;
    } else if (!model.params_b) {
      model.key += (model.key.empty() ? "" : "-") + word;
      read_size(word, model);
    }
    model.mixture_of_experts = model.mixture_of_experts || word == "moe" || counts_experts(word) ||
                               word == "mixtral" || word == "jamba";
  }
  if (words.size() == 1 && model.params_b) model.key.clear();
  return model;
}

/// Whether what follows a known model's name marks another model that was derived from it.
bool names_a_derivative(const std::string& rest) {
  constexpr std::array marks{"-distill", "-draft", "-qwen", "-llama"};
  return std::ranges::any_of(marks, [&](const char* mark) { return contains(rest, mark); });
}

/// The entry with the longest key among those that `name` starts with and that are `wanted`.
const Model* longest_listed(std::string_view name, const auto& wanted) {
  const Model* found = nullptr;
  for (const Model& listed : listed_models()) {
    const std::string& key = listed.key;
    if (!name.starts_with(key) || (name.size() > key.size() && name[key.size()] != '-')) continue;
    if (wanted(listed) && (found == nullptr || key.size() > found->key.size())) found = &listed;
  }
  return found;
}

/// A size in the name must be the entry's, so that DeepSeek-R1-Distill-Qwen-1.5B is not taken for
/// DeepSeek-R1.
const Model* find_listed_model(const std::string& name, const Model& read) {
  return longest_listed(name, [&](const Model& listed) {
    if (!read.params_b) return !names_a_derivative(name.substr(listed.key.size()));
    const double ratio = *read.params_b / listed.total_b;
    const bool names_active_size =
        listed.mixture_of_experts && !contains(name, "-distill") &&
        (read.params_b == listed.active_b ||
         (leaves_size_open(name) && std::round(listed.active_b) == read.params_b));
    return (ratio > 0.75 && ratio < 1.25) || names_active_size;
  });
}

/// What the name and the table say, with nothing filled in.
Model read_model_name(std::string_view name) {
  const std::string base = with_dashes(model_base_name(name));
  Model read = read_words(base);
  const Model* listed = find_listed_model(base, read);
  if (listed == nullptr) {
    const std::string respelt = table_spelling(base);
    // Llama 4's "16x17b" is not sized as Mixtral's are.
    if (respelt.starts_with("llama-4-") && contains(base, "17b"))
      read = {.key = read.key, .mixture_of_experts = true};
    listed = find_listed_model(respelt, read);
  }
  // A tag without a size is whichever its publisher chose: for deepseek-r1, a distilled 8B.
  if (listed != nullptr && !read.params_b && contains(name, ":") && !contains(name, "/") &&
      listed->key.size() <= name.find(':') + 1) {
    return read;
  }
  if (listed == nullptr) {
    if (leaves_size_open(base)) read.params_b.reset();
    return read;
  }
  Model model = *listed;
  // The published tables go by the size in the name.
  if (read.params_b && !contains(read.key, "8x") && *read.params_b > 0.75 * listed->total_b)
    model.params_b = read.params_b;
  return model;
}

/// A name's size is rounded, or leaves out the embeddings: gemma-7b has 8.5 billion weights.
bool sizes_agree(double a, double b) { return std::abs(std::log(a / b)) <= 0.25; }

double typical_layers(double params_b) {
  constexpr std::array sizes{0.125, 0.5, 1.1, 1.5, 3.0, 7.0, 14.0, 32.0, 70.0, 405.0};
  constexpr std::array layers{16.0, 24.0, 22.0, 26.0, 32.0, 30.0, 44.0, 62.0, 80.0, 126.0};
  const double size = std::clamp(params_b, sizes.front(), sizes.back());
  std::size_t i = 1;
  while (sizes.at(i) < size) ++i;
  return std::lerp(layers.at(i - 1), layers.at(i),
                   std::log(size / sizes.at(i - 1)) / std::log(sizes.at(i) / sizes.at(i - 1)));
}

/// Fills in what is not known of a model that has its `total_b`.
void guess_shape(Model& model) {
  if (!model.mixture_of_experts) {
    model.active_b = model.total_b;
  } else {
    model.active_b = model.active_b > 0 ? std::min(model.active_b, model.total_b)
                                        : model.total_b * kUsualActiveShare;
    // Attention and the embeddings are the rest of what a token uses.
    model.expert_share = 0.6 * model.active_b / model.total_b;
  }
  if (!model.counted || model.layers == 0)
    model.layers = typical_layers(std::sqrt(model.total_b * model.active_b));
  // A layer holds about 13 squares of its width, and shares each key among four heads or more.
  model.query_width = std::sqrt(model.active_b * 1e9 / model.layers / 13);
  model.kv_width = std::min(1024.0, model.query_width / 4);
  model.tied = model.active_b < 4.5;
  // Both matrices: 0.13 billion of Qwen2-0.5B, 1.05 of Llama-3-8B, 2.1 of -70B.
  model.embedding_b =
      std::min(model.active_b / 4, std::pow(model.active_b, 0.35) / 2) / (model.tied ? 1 : 2);
}

}  // namespace

Model Model::at_size(double size_b) const {
  const bool is_own_size = params_b == size_b;
  if (is_own_size && query_width > 0) return *this;
  const bool agrees = sizes_agree(params_b.value_or(size_b), size_b);
  const Model* listed = longest_listed(key, [&](const Model& each) {
    return each.shape_known && sizes_agree(each.total_b, size_b);
  });
  Model sized{.mixture_of_experts = mixture_of_experts};
  if (listed != nullptr) {
    sized = *listed;
  } else if (agrees) {
    sized = *this;
  }
  sized.name = name;
  sized.key = agrees ? key : "";
  sized.experts_in_mxfp4 = experts_in_mxfp4;
  sized.params_b = size_b;
  if (agrees && context_limit) sized.context_limit = context_limit;
  if (listed != nullptr) return sized;
  if (!is_own_size || !counted) sized.total_b = size_b;
  if (sized.shape_known) {
    sized.active_b = mixture_of_experts ? std::min(active_b, sized.total_b) : sized.total_b;
  } else {
    guess_shape(sized);
  }
  return sized;
}

Model Model::as_mixture() const {
  if (mixture_of_experts) return *this;
  Model mixture = *this;
  mixture.mixture_of_experts = true;
  mixture.shape_known = false;
  mixture.active_b = 0;
  guess_shape(mixture);
  return mixture;
}

Model model_named(std::string_view name) {
  Model model = read_model_name(name.substr(is_synthetic(name) ? kSyntheticPrefix.size() : 0));
  if (!model.key.empty()) model.name = name;
  model.experts_in_mxfp4 = model.key.starts_with("gpt-oss");
  return model.params_b ? model.at_size(*model.params_b) : model;
}

std::string model_base_name(std::string_view name) {
  std::string base = lower(trim(name));
  while (base.ends_with('/')) base.pop_back();
  base.erase(0, base.find_last_of("/\\") + 1);
  if (base.ends_with(".gguf")) base.resize(base.size() - 5);
  return base;
}

std::optional<std::string> example_model(double params_b) {
  static const auto by_named_size = [] {
    std::vector<std::pair<double, std::string>> dense;
    for (const Model& listed : listed_models()) {
      if (!listed.hub_id.empty() && !listed.mixture_of_experts)
        dense.emplace_back(read_words(listed.key).params_b.value_or(0), listed.hub_id);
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
