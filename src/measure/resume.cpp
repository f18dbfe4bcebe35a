#include "measure/resume.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "formats/redaction.hpp"
#include "formats/session_file.hpp"
#include "model/device.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

void refuse_changes(const std::string& what, const Json& earlier, const Json& now) {
  std::vector<std::string> changes;
  for (const auto& [key, value] : earlier.items()) {
    if (now[key] == value) continue;
    changes.push_back(fmt::format("{} was {}, now {}", key, value.dump(), now[key].dump()));
  }
  if (changes.empty()) return;
  throw CannotResume(
      fmt::format("{} has changed ({})", what, fmt::join(changes, "; ")),
      "Resume with the same settings and hardware, or start a new measurement with another --out.");
}

Json sensor_identity(const SensorInfo& sensor) {
  Json identity{{"sensor", sensor.kind},
                {"source", sensor.source},
                {"driver", sensor.driver},
                {"cards", Json::array()},
                {"power limits", Json::array()}};
  for (const Device& device : sensor.devices) {
    identity["cards"].push_back(device.uuid);
    identity["power limits"].push_back(device.power_limit_w);
  }
  return identity;
}

}  // namespace

void require_same_plan(const Plan& earlier, const Plan& now) {
  Json before = plan_to_json(plan_ignoring_secrets(earlier));
  for (const Setting& setting : described_plan_settings()) {
    if (setting.effect == SettingEffect::patience || setting.effect == SettingEffect::choice) {
      before.erase(setting.json_name());
    }
  }
  refuse_changes("the plan", before, plan_to_json(plan_ignoring_secrets(now)));
}

void require_same_sensor(const SensorInfo& earlier, const SensorInfo& now) {
  Json identity = sensor_identity(now);
  for (std::size_t i = 0; i < std::min(earlier.devices.size(), now.devices.size()); ++i) {
    if (!has_same_limit(earlier.devices[i], now.devices[i].power_limit_w)) continue;
    identity["power limits"][i] = earlier.devices[i].power_limit_w;
  }
  refuse_changes("the card or its driver", sensor_identity(earlier), identity);
}

void require_same_weights(const ArmFacts& earlier, const PreparedArm& now) {
  refuse_changes("the model of " + earlier.arm, {{"sha256", earlier.sha256}},
                 {{"sha256", now.sha256}});
}

void require_same_corpus(const std::optional<Corpus>& earlier, const Corpus& now) {
  if (!earlier) return;
  refuse_changes("the quality text", {{"sha256", earlier->sha256}}, {{"sha256", now.sha256}});
}

}  // namespace ecocompute
