// Notices work on the cards while only the CPU is metered.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/progress.hpp"
#include "sensor/sensor.hpp"

namespace ecocompute {

struct CardLoad {
  std::optional<double> watts;
  std::optional<double> utilization_percent;
};

struct UnmeteredCard {
  std::unique_ptr<Sensor> sensor;
  /// Read once, before the first run: later, power lingers from the run before.
  CardLoad rest;
};

/// Every readable card that no measurement holds. Warns of one that is too busy to show our work.
std::vector<UnmeteredCard> cards_at_rest(Progress& progress);

/// Reads the cards on a thread of its own for as long as it lives.
class CardWatch {
 public:
  explicit CardWatch(std::vector<UnmeteredCard>& cards);

  /// Throws measurement_failed if a card has worked for a good part of the time so far.
  void require_no_work();

 private:
  void look();

  std::vector<UnmeteredCard>& cards_;
  std::mutex mutex_;
  int looks_ = 0;
  /// For each card.
  std::vector<int> working_looks_;
  std::jthread thread_;
};

}  // namespace ecocompute
