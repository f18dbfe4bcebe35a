#include "sensor/choice.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/nvml_sensor.hpp"
#include "sensor/rapl_sensor.hpp"

namespace ecocompute {
namespace {

class NoSensor : public Sensor {
 public:
  bool polled() const override { return false; }
  double lag_s() const override { return 0; }
};

std::unique_ptr<Sensor> open_named(const Plan& plan) {
  if (plan.sensor == "none") return std::make_unique<NoSensor>();
  std::unique_ptr<Sensor> sensor;
  std::string lack = "no NVIDIA driver (libnvidia-ml.so.1) or no visible card";
  if (plan.sensor == "rapl") {
    sensor = open_rapl();
    lack = "no RAPL package zone; virtual machines and containers often hide it";
  } else if (plan.sensor == "amdgpu") {
    sensor = open_amd(plan.devices);
    lack = "no AMD card";
  } else {
    sensor = open_nvml(plan.sensor == "nvml" ? NvmlMode::power : NvmlMode::counter, plan.devices);
  }
  if (sensor) return sensor;
  throw measurement_failed("--sensor " + plan.sensor + " cannot be used: this machine has " + lack,
                           "`ecocompute doctor` lists the sensors; --sensor none measures speed.");
}

std::unique_ptr<Sensor> rapl_or_none(Progress& progress) {
  try {
    if (auto sensor = open_rapl()) return sensor;
  } catch (const Error& error) {
    if (error.code() != ExitCode::measurement_failed) throw;
    progress.warn("CPU energy is not measured: " + error.describe());
  }
  return std::make_unique<NoSensor>();
}

}  // namespace

std::unique_ptr<Sensor> choose_sensor(const Plan& plan, const BackendQuery& backend,
                                      Progress& progress) {
  if (plan.sensor != "auto") {
    auto sensor = open_named(plan);
    backend(sensor.get());
    return sensor;
  }
  auto nvidia = open_nvml(NvmlMode::power_else_counter, plan.devices);
  const std::string place = lower(backend(nvidia.get()).value_or(""));
  if (place == "cpu" && plan.devices.empty()) {
    if (nvidia) {
      progress.warn("The engine runs on the CPU, so " + nvidia->info().devices[0].name +
                    " is not metered. `ecocompute doctor` says what a GPU build lacks.");
    }
    return rapl_or_none(progress);
  }
  if (nvidia && place != "rocm" && place != "hip") return nvidia;
  if (place != "cuda") {
    if (auto amd = open_amd(plan.devices)) return amd;
  }
  if (!plan.devices.empty()) {
    throw measurement_failed("--device names a card, but this machine has none that can be metered",
                             "Leave --device out, or see `ecocompute doctor`.");
  }
  // The CPU's energy says nothing of an engine that computes elsewhere.
  if (!place.empty()) return std::make_unique<NoSensor>();
  return rapl_or_none(progress);
}

}  // namespace ecocompute
