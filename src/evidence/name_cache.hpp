// Cards and models by name, each looked up once: a lookup costs more than all else in a row.
#pragma once

#include <string>
#include <unordered_map>

#include "evidence/cards.hpp"
#include "evidence/models.hpp"

namespace ecocompute {

class NameCache {
 public:
  /// Its `arch` is empty unless the table has the card.
  const Card& card(const std::string& name) {
    const auto [place, is_new] = cards_.try_emplace(name);
    if (is_new) place->second = card_named(name, "");
    return place->second;
  }

  const ModelFacts& model(const std::string& name) {
    const auto [place, is_new] = models_.try_emplace(name);
    if (is_new) place->second = facts_from_name(name);
    return place->second;
  }

 private:
  std::unordered_map<std::string, Card> cards_;
  std::unordered_map<std::string, ModelFacts> models_;
};

}  // namespace ecocompute
