#include "study/card_watch.hpp"

#include <chrono>
#include <condition_variable>

#include "core/error.hpp"
#include "sensor/choice.hpp"
#include "study/card_locks.hpp"

namespace ecocompute {
namespace {

/// A card's refresh. Reading more often would only add to the CPU's energy.
constexpr std::chrono::milliseconds kLookPeriod{100};
/// A desktop alone moves utilization by up to 25 points, and power by a few watts.
constexpr double kWorkPoints = 30;
constexpr double kWorkWatts = 10;
constexpr double kWorkPowerRatio = 1.2;
/// Fewer than this many looks, or than one in this many, is a flicker.
constexpr int kLeastWorkingLooks = 2;
constexpr int kLooksPerWorkingLook = 5;

CardLoad read_card_load(Sensor& sensor) {
  try {
    return {sensor.read_watts(0), sensor.read_state(0).utilization_percent};
  } catch (const Error&) {
    return {};  // a card that fell off the bus does no work
  }
}

/// An open context raises power at 0%, and a desktop raises utilization at idle power.
bool shows_work(const CardLoad& rest, const CardLoad& now) {
  if (now.utilization_percent == 0.0) return false;
  const bool busier = now.utilization_percent >= rest.utilization_percent.value_or(0) + kWorkPoints;
  if (!rest.watts || !now.watts) return busier;
  return *now.watts > *rest.watts * (busier ? 1 : kWorkPowerRatio) + kWorkWatts;
}

}  // namespace

std::vector<UnmeteredCard> cards_at_rest(Progress& progress) {
  std::vector<UnmeteredCard> cards;
  for (auto& sensor : open_every_card()) {
    const Device device = sensor->info().devices.at(0);
    if (!try_lock_device(device)) continue;
    const CardLoad rest = read_card_load(*sensor);
    if (rest.utilization_percent > 100 - kWorkPoints) {
      progress.warn(device.name +
                    " is busy already, so work of the engine on it would go unnoticed, and RAPL "
                    "does not count it. Make sure that the engine uses the CPU alone.");
    }
    cards.push_back({std::move(sensor), rest});
  }
  return cards;
}

CardWatch::CardWatch(std::vector<UnmeteredCard>& cards)
    : cards_(cards), working_looks_(cards.size()), thread_([this](const std::stop_token& stop) {
        std::condition_variable_any never_notified;
        std::mutex own;
        std::unique_lock lock(own);
        while (!never_notified.wait_for(lock, stop, kLookPeriod,
                                        [&] { return stop.stop_requested(); })) {
          look();
        }
      }) {}

void CardWatch::look() {
  std::vector<bool> working;
  working.reserve(cards_.size());
  for (const UnmeteredCard& card : cards_) {
    working.push_back(shows_work(card.rest, read_card_load(*card.sensor)));
  }
  const std::scoped_lock lock(mutex_);
  ++looks_;
  for (std::size_t i = 0; i < working.size(); ++i) working_looks_[i] += working[i] ? 1 : 0;
}

void CardWatch::require_no_work() {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < cards_.size(); ++i) {
    const int working = working_looks_[i];
    if (working < kLeastWorkingLooks || working * kLooksPerWorkingLook < looks_) continue;
    throw measurement_failed(
        cards_[i].sensor->info().devices.at(0).name +
            " worked while the engine generated, and RAPL meters only the CPU",
        "Meter the card with --sensor auto and --device, or keep the engine and other programs "
        "off it.");
  }
}

}  // namespace ecocompute
