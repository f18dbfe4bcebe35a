// Notices an engine's work on cards that the sensor does not meter.
//
// When the CPU is metered (by RAPL), any work on a card fails the run. When a card is metered, work
// on another may be someone else's on a shared host. So the engine is then made to rest and work a
// few times, and only a card that follows it each time fails the run.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/env.hpp"
#include "catalog/engine.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

struct CardLoad {
  std::optional<double> watts;
  std::optional<double> utilization_percent;
};

/// Whether the engine uses only the cards that it is given and reports them, as the built-in
/// engines that load a model do.
bool keeps_to_its_cards(const Engine& engine);

class UnmeteredCards {
 public:
  using Work = std::function<void()>;
  /// Whether another measurement holds the card. Its work is then not ours, and is left unread.
  using IsHeld = std::function<bool(const Device&)>;

  /// Watches no card.
  explicit UnmeteredCards(const Env& env) : env_(env) {}
  /// Watches every readable card of this machine that `metered` leaves out.
  UnmeteredCards(const SensorInfo& metered, IsHeld is_held, const Env& env);

  /// Calls `workload`, and notes which cards work meanwhile, if `engine` could be using them.
  void watch(const Engine& engine, const Work& workload);
  /// Throws measurement_failed if one of those did a part of that workload. `exercise` gives the
  /// engine a little more of the same work.
  void require_unused(const Work& exercise) const;

 private:
  struct Card {
    std::unique_ptr<Sensor> sensor;
    /// The least that it showed before a run. Power lingers from one run to the next.
    CardLoad rest;
    bool has_followed = false;
  };
  using Cards = std::vector<Card*>;

  /// Returns the cards that no other measurement holds.
  Cards free_among(Cards cards) const;
  /// Returns the cards that work whenever the engine does, and rest whenever it rests.
  Cards following_the_engine(Cards suspects, const Work& exercise) const;
  [[noreturn]] void refuse(const Cards& workers) const;

  Env env_;
  SensorInfo metered_;
  IsHeld is_held_;
  std::vector<Card> cards_;
  /// The cards that worked during the last workload.
  Cards suspects_;
};

}  // namespace ecocompute
