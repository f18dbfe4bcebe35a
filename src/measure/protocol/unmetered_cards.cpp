#include "measure/protocol/unmetered_cards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "catalog/engine.hpp"
#include "measure/protocol/cooldown.hpp"
#include "sensor/choice.hpp"

namespace ecocompute {
namespace {

/// How often a card refreshes its reading. Reading more often would only add to the CPU's energy.
constexpr double kCloseWatchS = 0.1;
/// The longer period while a card is metered, so that reading the others hardly loads the driver.
constexpr double kLightWatchS = 0.25;
/// A desktop alone moves utilization by up to 25 points, and power by a few watts.
constexpr double kWorkPoints = 30;
constexpr double kWorkWatts = 10;
constexpr double kWorkPowerRatio = 1.2;
/// Work that shows in fewer readings than this is ignored.
constexpr int kLeastWorkingLooks = 2;
/// When the CPU is metered, so is work that shows in less than this share of the readings.
constexpr double kLeastWorkingShare = 0.2;
/// How long the engine rests before, between and after its periods of work. The rests differ, so
/// that no other program's rhythm can match them, and are too many for chance to.
constexpr std::array kRestsS{0.6, 1.3, 0.4, 0.9, 1.1, 0.7};
/// How many periods of work confirm a card that followed all of them in an earlier run.
constexpr std::size_t kPeriodsToConfirm = 1;
constexpr double kWorkPeriodS = 1.5;
/// Utilization is a mean over up to a second, which is then shown for as long again.
constexpr double kUtilizationLagS = 2.2;

CardLoad read_card_load(Sensor& sensor) {
  try {
    // An APU's power includes the CPU's, which rises with an engine's work on any card.
    const bool is_apu = sensor.info().kind == "amdgpu" && !sensor.own_memory_bytes(0) &&
                        sensor.info().devices[0].memory_bytes;
    return {is_apu ? std::nullopt : sensor.read_watts(0), sensor.read_state(0).utilization_percent};
  } catch (const Error&) {
    return {};  // A card that fell off the bus does no work.
  }
}

/// An open context raises power at 0%, and a desktop raises utilization at idle power.
bool shows_work(const CardLoad& rest, const CardLoad& now) {
  if (now.utilization_percent == 0.0) return false;
  const bool busier = now.utilization_percent >= rest.utilization_percent.value_or(0) + kWorkPoints;
  if (!rest.watts || !now.watts) return busier;
  return *now.watts > (*rest.watts * (busier ? 1 : kWorkPowerRatio)) + kWorkWatts;
}

/// A large card's part of a small model hardly raises its power, but does wake it.
bool may_show_work(const CardLoad& rest, const CardLoad& now) {
  return shows_work(rest, now) ||
         (now.watts && rest.utilization_percent == 0.0 && now.utilization_percent >= kStrayPercent);
}

/// Calls `look` after every `period_s`, for as long as `work` takes.
void look_during(const std::function<void()>& work, double period_s, Clock& clock,
                 const std::function<void()>& look) {
  const auto task = clock.repeat(clock.now() + period_s, [&] {
    look();
    return clock.now() + period_s;
  });
  work();
}

/// The lower of each signal that both have.
CardLoad lower_load(const CardLoad& one, const CardLoad& other) {
  const auto lower = [](std::optional<double> a, std::optional<double> b) {
    return a && b ? std::min(a, b) : std::max(a, b);
  };
  return {lower(one.watts, other.watts), lower(one.utilization_percent, other.utilization_percent)};
}

CardLoad higher_load(const CardLoad& one, const CardLoad& other) {
  return {std::max(one.watts, other.watts),
          std::max(one.utilization_percent, other.utilization_percent)};
}

/// What one card showed around one period of the engine's work.
struct WorkPeriod {
  std::vector<CardLoad> working;
  /// The most that it showed in the rest before, and in the rest after.
  CardLoad before, after;

  bool was_followed() const {
    const auto above_both_rests = [&](const CardLoad& now) {
      return may_show_work(before, now) && may_show_work(after, now);
    };
    return std::ranges::count_if(working, above_both_rests) >= kLeastWorkingLooks;
  }
};

}  // namespace

bool keeps_to_its_cards(const Engine& engine) {
  return engine.loads_models() && engine != kUsersWorker;
}

UnmeteredCards::UnmeteredCards(const SensorInfo& metered, IsHeld is_held, const Env& env)
    : env_(env), metered_(metered), is_held_(std::move(is_held)) {
  for (auto& sensor : open_cards_other_than(metered.devices, env)) {
    const Device device = sensor->info().devices.at(0);
    const CardLoad rest = is_held_(device) ? CardLoad() : read_card_load(*sensor);
    if (!metered.meters_gpu() && rest.utilization_percent > 100 - kWorkPoints) {
      env.warn(device.name +
               " is busy already, so it cannot be seen whether the engine uses it too, and the "
               "RAPL sensor measures only the CPU. Make sure that the engine uses the CPU alone.");
    }
    cards_.push_back({std::move(sensor), rest});
  }
}

UnmeteredCards::Cards UnmeteredCards::free_among(Cards cards) const {
  std::erase_if(cards, [&](const Card* card) { return is_held_(card->sensor->info().devices[0]); });
  return cards;
}

void UnmeteredCards::watch(const Engine& engine, const Work& workload) {
  suspects_.clear();
  Cards watched;
  for (Card& card : cards_) watched.push_back(&card);
  watched = free_among(watched);
  if (watched.empty() || (metered_.meters_gpu() && keeps_to_its_cards(engine))) {
    workload();
    return;
  }
  for (Card* card : watched) card->rest = lower_load(card->rest, read_card_load(*card->sensor));

  const bool beside_card = metered_.meters_gpu();
  int looks = 0;
  std::map<const Card*, int> working_looks;
  look_during(workload, beside_card ? kLightWatchS : kCloseWatchS, env_.clock(), [&] {
    ++looks;
    for (const Card* card : watched) {
      const CardLoad now = read_card_load(*card->sensor);
      if (beside_card ? may_show_work(card->rest, now) : shows_work(card->rest, now)) {
        ++working_looks[card];
      }
    }
  });
  const double least_looks =
      beside_card ? 1 : std::max<double>(kLeastWorkingLooks, kLeastWorkingShare * looks);
  std::erase_if(watched, [&](const Card* card) { return working_looks[card] < least_looks; });
  suspects_ = watched;
}

void UnmeteredCards::require_unused(const Work& exercise) const {
  Cards workers = free_among(suspects_);
  if (metered_.meters_gpu() && !workers.empty()) workers = following_the_engine(workers, exercise);
  if (!workers.empty()) refuse(workers);
}

UnmeteredCards::Cards UnmeteredCards::following_the_engine(Cards suspects,
                                                           const Work& exercise) const {
  std::map<const Card*, WorkPeriod> periods;
  const auto rest = [&](double seconds) {
    env_.pause(kUtilizationLagS);
    for (const Stopwatch watch(env_.clock()); watch.seconds() < seconds; env_.pause(kCloseWatchS)) {
      for (const Card* card : suspects) {
        periods[card].after = higher_load(periods[card].after, read_card_load(*card->sensor));
      }
    }
  };
  const auto work = [&] {
    for (const Stopwatch watch(env_.clock()); watch.seconds() < kWorkPeriodS;) exercise();
  };
  rest(kRestsS[0]);
  const std::size_t last =
      std::ranges::all_of(suspects, &Card::has_followed) ? kPeriodsToConfirm : kRestsS.size() - 1;
  for (std::size_t period = 1; period <= last && !suspects.empty(); ++period) {
    for (const Card* card : suspects) periods[card] = {.before = periods[card].after};
    look_during(work, kCloseWatchS, env_.clock(), [&] {
      for (const Card* card : suspects)
        periods[card].working.push_back(read_card_load(*card->sensor));
    });
    rest(kRestsS.at(period));
    std::erase_if(suspects, [&](const Card* card) { return !periods[card].was_followed(); });
  }
  for (Card* card : suspects) card->has_followed = true;
  return suspects;
}

void UnmeteredCards::refuse(const Cards& workers) const {
  const Device& first = workers.front()->sensor->info().devices[0];
  if (!metered_.meters_gpu()) {
    throw measurement_failed(
        first.name +
            " worked while the engine generated, and the RAPL sensor measures only the CPU",
        "Measure the card with --sensor auto and --device, or keep the engine and other programs "
        "off it.");
  }
  std::vector<std::string> uuids;
  for (const Device& device : metered_.devices) uuids.push_back(device.uuid);
  for (const Card* card : workers) uuids.push_back(card->sensor->info().devices[0].uuid);
  throw measurement_failed(
      fmt::format(
          "{} ({}) starts and stops with the engine's work, but its energy is not being measured",
          first.name, first.uuid),
      fmt::format(
          "Start again with a new --out, and name every card that the engine uses: --device {}.",
          fmt::join(uuids, ",")));
}

}  // namespace ecocompute
