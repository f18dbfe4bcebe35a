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

namespace physics {
class FittedPhysics;
}

struct RankingOptions {
  /// Whether the precisions are only the meanings of a loose name, such as "4-bit". Naming a format
  /// says that its engine will do, and so named formats compete across engines. These do not.
  bool precisions_are_loose = false;
  /// Whether to go on to the less likely engines once the pick is certain.
  bool ranks_every_engine = true;
};

/// Make one, usually from gather_evidence(), and ask it often: it is safe to share between threads,
/// and fits each model once. Copies share everything.
class Advisor {
 public:
  static Advisor from(Evidence evidence);

  const Evidence& evidence() const;
  /// Looks a card up in the catalogue, and then among the cards that only the evidence knows.
  std::optional<Card> find_card(const std::string& name) const;

  /// Answers a question that names a precision.
  Advice advise(const Question& question) const;
  /// The same figures and decision, without looking for the rows and the other commands that
  /// advise() shows beside them. It is for searches, which ask many questions.
  Advice estimate(const Question& question) const;
  /// Ranks `precisions`, or else the usual formats and those with evidence, together with the
  /// baseline of each of their engines. The pick is that of the likeliest engine which has one. See
  /// docs/decision.md.
  Ranking rank(const Question& question, const std::vector<Precision>& precisions = {},
               const RankingOptions& options = {}) const;
  /// The engine that whoever asks this most likely runs. The question's precision is ignored.
  Engine likeliest_engine(const Question& question) const;
  /// Energy and speed at 16 bits; the engine is transformers if the question leaves it open.
  Figures baseline(const Question& question) const;

  /// Finds a crossover for each card, stack, precision and kind of workload that was measured on
  /// dense models at the question's batch size. The question's card, precision, engine and stack
  /// narrow the list where they are set. Its model and lengths are ignored.
  std::vector<Crossover> crossovers(const Question& question) const;
  /// The crossover size for the card, stack, precision and batch size of one comparison.
  std::optional<double> crossover_threshold_b(const Measurement& row) const;

  /// The model behind the predictions. Its header is not part of the public API.
  const physics::FittedPhysics& fitted_physics() const;

 private:
  struct State;

  explicit Advisor(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace ecocompute
