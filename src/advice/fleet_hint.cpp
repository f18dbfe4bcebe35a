#include "advice/fleet_hint.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace ecocompute {

std::string replica_cards_text(int cards, const std::string& card_name) {
  if (card_name.empty()) return cards == 1 ? "one such card" : fmt::format("{} such cards", cards);
  return cards == 1 ? "one " + one_line(card_name)
                    : fmt::format("{} x {}", cards, one_line(card_name));
}

std::string replicas_text(const Replicas& replicas, const std::string& card_name) {
  const std::string cards = replica_cards_text(replicas.cards, card_name);
  return replicas.count == 1 ? "1 replica of " + cards
                             : fmt::format("{:.0f} replicas ({} in each)", replicas.count, cards);
}

std::string replicas_sentence(const Advice& advice) {
  if (!advice.replicas) return "";
  return fmt::format("With {}, {} would keep up.", advice.question.precision,
                     replicas_text(*advice.replicas, advice.question.card.name));
}

}  // namespace ecocompute
