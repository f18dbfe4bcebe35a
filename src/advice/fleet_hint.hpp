// How an answer about one replica points at the fleet that its rate needs.
#pragma once

#include <string>

#include "advice/advice.hpp"

namespace ecocompute {

/// "one H100" or "2 x H100".
std::string replica_cards_text(int cards, const std::string& card_name);

/// "6 replicas (one H100 in each)".
std::string replicas_text(const Replicas& replicas, const std::string& card_name);

/// Says which replicas would keep up where one cannot. It is empty if the advice has none.
std::string replicas_sentence(const Advice& advice);

}  // namespace ecocompute
