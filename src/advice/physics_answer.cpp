#include "advice/physics_answer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "catalog/engine.hpp"

namespace ecocompute {
namespace {

using physics::Estimate;

/// The half-width of a log ratio from one session to the next, used where physics has no estimate.
constexpr double kLeastRatioHalfWidth = 0.1;

Figures estimated_figures(const Estimate& estimate) {
  return {estimate.knows_energy ? std::optional(Joules(estimate.joules)) : std::nullopt,
          1 / estimate.seconds};
}

const char* bottleneck_name(const physics::TimeShares& shares) {
  const double host = shares.host + shares.offload;
  if (shares.memory >= std::max(shares.compute, host)) return "memory";
  return shares.compute >= host ? "compute" : "host";
}

void widen_to_hold(std::optional<Interval>& interval, const Interval& other) {
  if (interval)
    interval = {std::min(interval->low, other.low), std::max(interval->high, other.high)};
}

double utilization(const Estimate& estimate) {
  return estimate.step_seconds / estimate.of.cost.batch / estimate.seconds;
}

/// Says, as a clause, what limits the speed and what the format does to that.
std::string explain_energy_change(const Advice& advice, const Estimate& arm,
                                  const Estimate& baseline) {
  const std::string& name = advice.question.precision.name;
  const physics::TimeShares& shares = arm.of.cost.shares;
  const physics::TimeShares& baseline_shares = baseline.of.cost.shares;
  if (shares.offload > 0.3)
    return fmt::format("the card waits for the part of {} that is offloaded to RAM", name);
  if (advice.question.rate && !arm.saturated && !baseline.saturated) {
    if (std::max(utilization(arm), utilization(baseline)) < 0.2)
      return "the card mostly waits for requests, and its idle power hides most of the difference";
    if (utilization(arm) > 0.8 && arm.step_seconds < baseline.step_seconds) {
      return fmt::format(
          "requests keep the card busy in either format, and {} runs smaller batches", name);
    }
  }
  const std::string_view before = bottleneck_name(baseline_shares);
  const std::string_view after = bottleneck_name(shares);
  const double narrower =
      advice.baseline_memory.weights_gb.value_or(1) / advice.memory.weights_gb.value_or(1);
  if (!advice.question.rate && arm.of.cost.batch > 1.5 * baseline.of.cost.batch)
    return fmt::format("{} leaves room in the KV cache for more requests at once", name);
  if (size_distance(narrower, 1) < 0.05 && arm.kernel.name == baseline.kernel.name)
    return "both read about as many bytes, with the same kind of kernel";
  if (after == "host" && advice.delta_percent < 0 && narrower > 1)
    return name + " reads fewer bytes, although the card then mostly waits for the CPU";
  if (after == "host") {
    const bool adds =
        shares.host * arm.step_seconds > 1.1 * baseline_shares.host * baseline.step_seconds;
    return fmt::format("the card mostly waits for the CPU, and {} gives the CPU {} to do", name,
                       adds ? "more" : "no less");
  }
  if (after == "compute" && before == "compute") {
    return fmt::format(
        "arithmetic limits the speed, and {} {}", name,
        arm.kernel.arithmetic > baseline.kernel.arithmetic && !arm.kernel.precision.is_gguf()
            ? "has faster arithmetic on this card"
            : "needs no less of it");
  }
  if (after == "compute")
    return fmt::format(
        "{} reads fewer bytes, although arithmetic and unpacking then limit its speed", name);
  if (shares.memory * arm.step_seconds > baseline_shares.memory * baseline.step_seconds &&
      narrower > 1)
    return fmt::format("{}'s kernel moves more bytes than it saves", name);
  return fmt::format("memory bandwidth limits the speed, and {}'s weights are {:.1f} times {}",
                     name, std::max(narrower, 1 / narrower), narrower >= 1 ? "smaller" : "larger");
}

}  // namespace

PhysicsAnswer::PhysicsAnswer(const Question& question, std::string_view stack_id,
                             const physics::FittedPhysics& fitted_physics)
    : arm_(fitted_physics.estimate(question, question.precision, stack_id)),
      baseline_(fitted_physics.estimate(question, question.baseline, stack_id)),
      compares_(fitted_physics.compares() &&
                (question.card.bandwidth_gb_s || physics::rated_card(question.card) != nullptr) &&
                arm_ && baseline_ && arm_->kernel.comparable && baseline_->kernel.comparable) {}

double PhysicsAnswer::log_ratio() const {
  return arm_ && baseline_ ? std::log(arm_->joules / baseline_->joules) : 0;
}

double PhysicsAnswer::ratio_half_width() const {
  return arm_ && baseline_ ? physics::ratio_half_width(*arm_, *baseline_) : kLeastRatioHalfWidth;
}

void PhysicsAnswer::answer(Advice& advice) const {
  const double half_width = ratio_half_width();
  advice.basis = Basis::predicted;
  advice.delta_percent = percent_change(std::exp(log_ratio()));
  advice.confidence_interval = {percent_change(std::exp(log_ratio() - half_width)),
                                percent_change(std::exp(log_ratio() + half_width))};
  advice.quantized = estimated_figures(*arm_);
  advice.baseline = estimated_figures(*baseline_);
  add_details(advice);
  if (arm_->knows_energy) advice.joules_per_token_interval = arm_->joules_interval;
}

void PhysicsAnswer::answer_alone(Advice& advice) const {
  if (advice.basis == Basis::none) {
    const bool is_modelled = arm_ && (arm_->knows_energy || advice.question.card.bandwidth_gb_s);
    if (!is_modelled || !(arm_->kernel.comparable || arm_->of.own)) return answer_speed(advice);
    advice.basis = Basis::predicted;
    advice.quantized = estimated_figures(*arm_);
  }
  if (arm_) add_details(advice);
  advice.baseline = advice.quantized;
  advice.reason.clear();
}

void PhysicsAnswer::answer_speed(Advice& advice) const {
  if (!arm_ || !baseline_ || arm_->own_speeds == 0) return;
  advice.basis = Basis::predicted;
  advice.quantized.tokens_per_s = 1 / arm_->seconds;
  advice.baseline.tokens_per_s = 1 / baseline_->seconds;
  advice.notes = {
      essential_note("Nothing is known of this device's energy with this engine and format.")};
  add_details(advice);
  advice.reason.clear();
}

Figures PhysicsAnswer::baseline_figures() const {
  return baseline_ ? estimated_figures(*baseline_) : Figures();
}

void PhysicsAnswer::allow_for_own_figures(Advice& advice) const {
  if (!arm_) return;
  widen_to_hold(advice.joules_per_token_interval, arm_->joules_interval);
  widen_to_hold(advice.tokens_per_s_interval,
                {1 / arm_->seconds_interval.high, 1 / arm_->seconds_interval.low});
}

void PhysicsAnswer::complete(Advice& advice, const PhysicsAnswer& centre) const {
  Figures& baseline = advice.baseline;
  Figures& quantized = advice.quantized;
  if (!baseline.joules_per_token)
    baseline.joules_per_token = centre.baseline_figures().joules_per_token;
  if (baseline.joules_per_token && !quantized.joules_per_token) {
    quantized.joules_per_token =
        Joules(baseline.joules_per_token->value() * as_ratio(advice.delta_percent.value()));
  }
  // A baseline that is known to be slower than modelled slows the other format with it.
  const double pace = baseline.tokens_per_s && centre.baseline_
                          ? *baseline.tokens_per_s * centre.baseline_->seconds
                          : 1;
  const auto fill = [&](Figures& figures, const std::optional<Estimate>& estimate) {
    if (figures.tokens_per_s || !estimate) return;
    figures.tokens_per_s = pace / estimate->seconds;
    advice.modelled_speed_half_width = centre.ratio_half_width();
    hold_to_power_limit(figures, advice.question);
  };
  fill(baseline, centre.baseline_);
  fill(quantized, centre.arm_);
  if (arm_ && baseline_) add_details(advice);
}

void PhysicsAnswer::add_details(Advice& advice) const {
  const Question& question = advice.question;
  const Estimate& arm = *arm_;
  if (const auto& joules = advice.quantized.joules_per_token) {
    double half_width = arm.energy_half_width;
    if (const auto& percent = advice.confidence_interval; percent && arm.of.eager) {
      const double of_ratio = std::log(as_ratio(percent->high) / as_ratio(percent->low)) / 2;
      half_width = std::max(half_width, std::hypot(baseline_->energy_half_width, of_ratio / 2));
    }
    advice.joules_per_token_interval = {joules->value() * std::exp(-half_width),
                                        joules->value() * std::exp(half_width)};
  }
  if (const auto& speed = advice.quantized.tokens_per_s) {
    const double moved = *speed * arm.seconds;
    advice.tokens_per_s_interval = {moved / arm.seconds_interval.high,
                                    moved / arm.seconds_interval.low};
    advice.decode_tokens_per_s = moved / arm.latency.between_tokens;
    advice.prompt_tokens_per_s = moved * question.prompt_tokens / arm.latency.reading;
    advice.ttft_ms = 1000 * arm.latency.first_token() / moved;
  }
  advice.limited_by = bottleneck_name(arm.of.cost.shares);
  advice.reason = explain_energy_change(advice, arm, *baseline_);
  advice.concurrency = arm.of.cost.batch;
  if (arm.own_offloaded) {
    advice.notes.emplace_back(
        "A slow result of yours has weights too large for this card, and seems to have run partly "
        "on the CPU. It counts only for models that are offloaded too.");
  }
  if (advice.basis == Basis::measured) return;

  advice.saturated = arm.saturated;
  advice.baseline_is_saturated = baseline_ && baseline_->saturated;
  if (arm.own_speeds > 0) {
    advice.notes.push_back(fmt::format(
        "Your own speeds on this card were used ({} {}). Their energy was not measured.",
        arm.own_speeds, arm.own_speeds == 1 ? "result" : "results"));
  }
  if (arm.own_too_fast) {
    advice.notes.push_back(essential_note(
        "A speed of yours is more than this card's bandwidth allows, so the highest possible speed "
        "is used in its place.",
        "A result of yours is faster than this card can be, so distrust these speeds."));
  }
  if (!arm.kernel.remark.empty()) advice.notes.push_back(arm.kernel.remark);
  if (question.rate) {
    advice.notes.push_back(background_note(
        fmt::format("Requests are modelled as arriving at random, with about {:.0f} running at "
                    "once. The energy includes idle time.",
                    arm.of.cost.batch)));
  }
  const auto note_limits = [&](const Precision& name, const Estimate& estimate) {
    if (estimate.saturated) {
      const std::string note =
          fmt::format("{} cannot keep up, so its figures are for {:.2g} requests a second.", name,
                      1 / estimate.seconds / question.tokens);
      // The verdict says so of the asked format, but not of what it is compared with.
      advice.notes.push_back(name == question.precision ? background_note(note)
                                                        : essential_note(note));
    } else if (!question.rate && estimate.of.cost.batch < question.batch_size) {
      advice.notes.push_back(essential_note(
          fmt::format("With {} the KV cache holds about {:.0f} such requests, and the rest wait.",
                      name, estimate.of.cost.batch)));
    }
  };
  note_limits(question.precision, arm);
  if (question.baseline != question.precision && advice.baseline_memory.fits != false)
    note_limits(question.baseline, *baseline_);
  if (!arm.knows_energy && question.card.bandwidth_gb_s) {
    advice.notes.push_back(essential_note(
        "This device's power is unknown, so no joules are given. A change in energy is that of "
        "a graphics card with its bandwidth.",
        "This device's power is unknown, so no joules are given."));
  } else if (physics::energy_is_unmeasured(question.card) && !arm.of.own) {
    advice.notes.push_back(essential_note(
        "No energy was measured on a device of this kind, so it is estimated from the rated power, "
        "with a wider interval.",
        "No energy was measured on such a device, so it is estimated from rated power."));
  }
}

void hold_to_power_limit(Figures& figures, const Question& question,
                         std::optional<double> known_watts) {
  const Card* card = physics::rated_card(question.card);
  if (card == nullptr || !figures.joules_per_token) return;
  double limit_w = question.cards * question.power_limit_w.value_or(card->rated_watts.value());
  if (!question.power_limit_w && !question.card.rated_watts)
    limit_w = std::max(limit_w, known_watts.value_or(0));
  if (figures.watts() > limit_w) figures.tokens_per_s = limit_w / figures.joules_per_token->value();
}

bool is_fixed_in_mxfp4(const Question& question, const Engine& engine) {
  return question.model.experts_in_mxfp4 && engine.runs_gguf();
}

}  // namespace ecocompute
