// Which part of the evidence a question is about: its regime, and its stacks on its card.
#pragma once

#include <string>
#include <vector>

#include "advice/direct.hpp"
#include "advice/evidence_index.hpp"
#include "advice/question.hpp"

namespace ecocompute {

/// One card and stack, as it bears on the asked size, precision and batch.
struct StackView {
  const Series* series = nullptr;
  /// The rows that make a measured answer; empty if that size was not measured.
  Rows direct;
  /// All at that size, or else at the next size below and the next above.
  Rows nearest;
  bool spans_size = false;
};

/// Whether rows of the asked size may stand for the asked model. A curve over sizes is drawn for
/// models that nobody measured, or else it would jump at each measured size.
enum class SameSize { stands_in, is_another_model };

struct Scope {
  /// Null where nothing like it was measured.
  const Regime* regime = nullptr;
  /// The stack that was named, or else the user's own; empty for any.
  std::string stack_id;
  /// The stacks with this precision and batch on the card, or on any card of a bare architecture.
  /// The user's own come first. Where a stack was named and is among them, only that one.
  std::vector<StackView> stacks;
  Model model;
  /// For a bare size, a row of that size whose model stands in; on the asked card if there is one.
  const Row* stand_in = nullptr;
  std::vector<std::string> notes;
  /// Whether the regime is of other lengths or more cards than were asked for.
  bool other_workload = false;
};

inline Band band_of(const Question& question) {
  return band_of(question.prompt_tokens, question.tokens, question.cards);
}

/// Without a name `asked` means any card of its architecture, and without that any card.
bool is_asked_card(const Card& asked, const Card& card);

/// Fills in the engine where it is open, and spells the precision as that engine's rows do.
void settle_engine(Question& question, const EvidenceIndex& index);

/// For a settled question, which must outlive the result.
Scope scope_of(const Question& question, const EvidenceIndex& index, SameSize same_size);

/// The rows to show beside the answer, in the order to show them.
Rows rows_to_show(const Question& question, const Scope& scope);

}  // namespace ecocompute
