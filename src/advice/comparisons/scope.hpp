// Selects the part of the evidence that a question is about: its group of like comparisons, and the
// stacks that were measured on its card.
#pragma once

#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "advice/comparisons/averaging.hpp"
#include "advice/comparisons/evidence_index.hpp"
#include "advice/question.hpp"

namespace ecocompute {

/// What one card and stack have measured near the asked size, at the asked precision and batch
/// size.
struct StackView {
  const Series* series = nullptr;
  /// The rows that make a measured answer; empty if that size was not measured.
  ComparisonRows direct;
  /// All rows at the asked size, or else those at the next size below and the next above.
  ComparisonRows nearest;
  bool spans_size = false;
};

/// Whether rows of the asked size may stand for the asked model. A curve over sizes is drawn for
/// models that nobody measured, or else it would jump at each measured size.
enum class SameSize { stands_in, is_another_model };

struct Scope {
  /// The group of comparisons that answers. It is null if nothing like the question was measured.
  const ComparisonGroup* comparison_group = nullptr;
  /// The stack that was named, or else the user's own; empty for any.
  std::string stack_id;
  /// The stacks with this precision and batch on the card, or on any card of a bare architecture.
  /// The user's own come first. Where a stack was named and is among them, only that one.
  std::vector<StackView> stacks;
  Model model;
  /// If only a size was asked for, a row of that size whose model stands in for the unnamed one. A
  /// row on the asked card is preferred.
  const ComparisonRow* stand_in = nullptr;
  std::vector<Note> notes;
  /// Whether the group was measured at other lengths, or on another number of cards, than were
  /// asked for.
  bool other_workload = false;
};

inline WorkloadBand workload_band(const Question& question) {
  return workload_band(question.prompt_tokens, question.tokens, question.cards);
}

/// Whether `card` matches `asked`. Without a name, `asked` means any card of its architecture, and
/// without an architecture it means any card.
bool is_asked_card(const Card& asked, const Card& card);

/// The server, Ollama or MLX whose release a stack gives; empty if it gives none.
Engine engine_of_stack(std::string_view stack);
/// The engine that the model's name or the cache's type points at; empty if none. Under a rate a
/// tag is only a name, since whoever serves traffic may well use another engine than Ollama.
Engine implied_engine(const Question& question);
/// 16 bits belong to every engine, so this is the one that is usual for the card and the model.
Engine engine_for_16_bits(const Question& question, const EvidenceIndex& index);

/// Fills in the engine where it is open, and spells the precision as that engine's rows do.
void settle_engine(Question& question, const EvidenceIndex& index);

/// The question must have been through settle_engine, and must outlive the result.
Scope select_evidence(const Question& question, const EvidenceIndex& index, SameSize same_size);

/// The rows to show beside the answer, in the order to show them.
ComparisonRows rows_to_show(const Question& question, const Scope& scope);

}  // namespace ecocompute
