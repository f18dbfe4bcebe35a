// What physics adds to an answer: its figures, their intervals, and the reason.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "advice/advice.hpp"
#include "advice/predictor.hpp"
#include "catalog/engine.hpp"

namespace ecocompute {

/// Both arms of a settled question.
class Modelled {
 public:
  Modelled(const Question& question, std::string_view stack_id,
           const physics::Predictor& predictor);

  /// Whether it may stand in for a comparison that nobody made.
  bool compares() const { return compares_; }
  /// And is better at that than comparisons on other cards are.
  bool prefers_physics() const { return compares_ && !arm_->of.eager; }
  /// Why one of the two formats cannot run.
  std::optional<std::string> refusal() const;

  /// Of their energies; 0 if unknown.
  double log_ratio() const;
  double ratio_half_width() const;

  /// The whole answer, where it compares.
  void answer(Advice& advice) const;
  /// The same at 16 bits, keeping the figures that `advice` has.
  void answer_alone(Advice& advice) const;
  /// Where the user's speeds are all that is known of a device or an engine.
  void answer_speed(Advice& advice) const;
  /// What `advice`, which has its delta, lacks. Figures come from `centre`, intervals from this.
  void complete(Advice& advice, const Modelled& centre) const;

 private:
  void add_details(Advice& advice) const;

  std::optional<physics::Estimate> arm_;
  std::optional<physics::Estimate> baseline_;
  bool compares_;
};

/// Lowers the speed until the cards can supply the power.
void hold_to_power_limit(Figures& figures, const Question& question);

/// Notes on what does not fit, and on formats that ruin a model.
void add_warnings(Advice& advice);

/// Whether the model's experts are in MXFP4 in every file that this engine runs.
bool is_fixed_in_mxfp4(const Question& question, const Engine& engine);

}  // namespace ecocompute
