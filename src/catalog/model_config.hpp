// The keys of a transformers config.json, under the many names that architectures give them.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/json.hpp"

namespace ecocompute {

/// The language model's part of a configuration, with the defaults of its architecture behind it.
class ModelConfig {
 public:
  /// Other names for one thing, the most specific first. A key may be a path, as in "a/b".
  using Keys = std::initializer_list<const char*>;

  /// `document` must outlive this.
  explicit ModelConfig(const Json& document);

  /// The value of the first key that has one, or null.
  const Json& value(Keys keys) const;
  /// The first number above 0. From a list with one for each layer, or from a layer's own keys, it
  /// takes that of `layer`.
  std::optional<double> number(Keys keys, std::optional<int> layer = {}) const;
  bool flag(Keys keys) const { return value(keys) == true; }
  /// Whether a list of layers holds this one. It is absent if there is no such list.
  std::optional<bool> lists(Keys keys, int layer) const;
  /// Whether the input embeddings are also the output matrix.
  bool ties_embeddings() const;

  /// What keeps the keys that were asked for from telling the whole shape, as a clause. Any key
  /// may matter in an architecture that is not known, so there one that was never asked for does.
  std::optional<std::string> doubt() const;

 private:
  const Json& own_value(const char* key) const;

  const Json* outer_;
  const Json* keys_;
  /// The keys that single layers have in place of the model's.
  std::map<int, const Json*> layer_keys_;
  std::string type_;
  /// Null for an architecture that is not known.
  Json defaults_;
  mutable std::set<std::string_view> asked_;
};

/// Parses a config.json as Python writes it, with null in place of Infinity and NaN. It leaves out
/// the lists of layers in a quantized checkpoint's settings, which can take megabytes. Returns
/// nothing for damaged text.
std::optional<Json> parse_model_config(std::string_view text);

}  // namespace ecocompute
