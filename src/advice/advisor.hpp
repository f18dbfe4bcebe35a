// Answers questions from a fixed body of evidence. See docs/advice.md.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "advice/advice.hpp"
#include "advice/question.hpp"
#include "evidence/evidence.hpp"

namespace ecocompute {

/// Make one, usually from gather_evidence(), and ask it often: it is safe to share between threads,
/// and fits each model once. Copies share everything.
class Advisor {
 public:
  static Advisor from(Evidence evidence);

  const Evidence& evidence() const;
  /// A card of the table, or one that only the evidence knows.
  std::optional<Card> find_card(const std::string& name) const;

  /// `question` names a precision.
  Advice advise(const Question& question) const;
  /// The usual formats and those with evidence, grouped by engine and from the best to the worst.
  /// The first is the one to use, provided that its gate is open. See docs/decision.md.
  std::vector<Advice> rank(const Question& question) const;
  /// Energy and speed at 16 bits; the engine is transformers if the question leaves it open.
  Figures baseline(const Question& question) const;

  /// One for each card, stack and precision with dense models at the question's batch, and for each
  /// band of workloads. Its card, precision, engine and stack narrow them where they are set; its
  /// model and lengths are ignored.
  std::vector<Crossover> crossovers(const Question& question) const;
  /// That of the card, stack, precision and batch of one comparison.
  std::optional<double> crossover_threshold_b(const record::Measurement& row) const;

 private:
  struct State;

  explicit Advisor(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace ecocompute
