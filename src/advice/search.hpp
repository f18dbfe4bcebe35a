// What the two searches of `optimize` share: that for a batch, and that for a fleet.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "model/decision.hpp"

namespace ecocompute {

/// Whether a search keeps to the question's number of cards.
enum class SearchedCards { as_asked, any_number };

/// Settles the question's engine and its baseline, and returns the formats to try in that engine:
/// those that are `named`, or else the baseline and the usual ones that ruin no model. Throws a
/// usage error if the named ones belong to different engines.
std::vector<std::string> settle_formats(Question& question, const std::vector<std::string>& named,
                                        SearchedCards cards, const Advisor& advisor);

/// The contender without its change in energy against the baseline. That change says nothing of a
/// baseline which runs at another batch or on other cards, and so must not make it yield to one.
Contender without_energy_change(Contender contender);

/// Says that `other` has a lower first cost than `best`, and was passed over for its quality.
/// `cost` names that cost. Nothing if `best` is the cheaper.
std::optional<std::string> cheaper_but_worse_note(const Contender& best, const Contender& other,
                                                  const char* cost);

/// What was guessed or assumed of the model and the card that `advice` is about.
std::vector<Note> notes_on_subject(const Advice& advice);

/// What the chosen format loses in quality, and whether part of it lies on the host.
std::vector<Note> notes_on_choice(const Advice& advice);

/// "The RTX 4090 (24 GB) stands for ada; name your own card with --gpu."
Note typical_card_note(const Card& typical, const Question& question);

}  // namespace ecocompute
