// The card that a question's words mean.
#pragma once

#include "advice/requests.hpp"

namespace ecocompute {

/// Sets the question's card from the request's name, architecture, memory and bandwidth. It stays
/// empty if the request names none. Throws a usage error, with suggestions, for an unknown name.
void take_asked_card(Question& question, const QuestionRequest& request, const Advisor& advisor);

/// Sets it to this machine's card, with the power limit that it has. Throws a usage error if there
/// is none.
void take_local_card(Question& question, const QuestionRequest& request, const Advisor& advisor,
                     const LocalMachine& local);

/// Throws a usage error for a limit far from the card's rating, which no driver would take.
double checked_power_limit(double watts, const Card& card);

}  // namespace ecocompute
