// A cache of cards and models by name. Looking one up costs more than all the rest of reading a
// row, so each name is looked up once.
#pragma once

#include <string>
#include <unordered_map>

#include "catalog/card.hpp"
#include "catalog/model.hpp"

namespace ecocompute {

class NameCache {
 public:
  /// Its `arch` is empty unless the table has the card.
  const Card& card(const std::string& name) {
    const auto [place, is_new] = cards_.try_emplace(name);
    if (is_new) place->second = card_named(name, "");
    return place->second;
  }

  const Model& model(const std::string& name) {
    const auto [place, is_new] = models_.try_emplace(name);
    if (is_new) place->second = model_named(name);
    return place->second;
  }

  /// The model at the size that a row gives for it.
  const Model& model(const std::string& name, double params_b) {
    const auto [place, is_new] = sized_models_[name].try_emplace(params_b);
    if (is_new) place->second = model(name).at_size(params_b);
    return place->second;
  }

 private:
  std::unordered_map<std::string, Card> cards_;
  std::unordered_map<std::string, Model> models_;
  std::unordered_map<std::string, std::unordered_map<double, Model>> sized_models_;
};

}  // namespace ecocompute
