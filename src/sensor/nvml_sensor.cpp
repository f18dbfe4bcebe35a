#include "sensor/nvml_sensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sensor/nvml_library.hpp"

namespace ecocompute {
namespace {

/// The instant field is a mean over at most 100 ms and, like the counter, refreshed every 100 ms.
constexpr double kInstantLag = 0.3;
constexpr int kProbeAttempts = 4;

constexpr unsigned long long kPowerCapReason = 0x4;
/// Hardware slowdown, both thermal slowdowns and the power brake.
constexpr unsigned long long kThrottleReasons = 0xE8;

enum class PowerCall { instant_field, power_usage };

std::optional<double> field_number(const nvmlFieldValue_t& field) {
  switch (field.valueType) {
    case NVML_VALUE_TYPE_DOUBLE:
      return field.value.dVal;
    case NVML_VALUE_TYPE_UNSIGNED_INT:
      return field.value.uiVal;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
      return static_cast<double>(field.value.ullVal);
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
      return static_cast<double>(field.value.sllVal);
    case NVML_VALUE_TYPE_SIGNED_INT:
      return field.value.siVal;
    default:
      return std::nullopt;
  }
}

/// On these modules the energy counter covers the CPU too, while the power reading covers only the
/// GPU.
bool is_superchip(const Device& device) {
  return contains(device.name, "GH200") || contains(device.name, "GB200") ||
         contains(device.name, "GB300");
}

/// Its GPU and CPU share one chip and one memory.
bool is_gb10(const Device& device) { return contains(device.name, "GB10"); }

class NvmlSensor : public Sensor {
 public:
  NvmlSensor(std::unique_ptr<NvmlLibrary> nvml, std::vector<NvmlCard> cards, NvmlMode mode,
             const Env& env)
      : env_(env), nvml_(std::move(nvml)), cards_(std::move(cards)), counters_(cards_.size()) {
    info_.driver = nvml_text(nvml_->driver_version);
    info_.scope = "GPU board";
    for (const NvmlCard& card : cards_) {
      if (is_gb10(card.device))
        info_.scope = "the GPU's rail alone, without the CPU and the memory";
      info_.devices.push_back(card.device);
      note_surroundings(card);
    }
    if (mode == NvmlMode::counter || !choose_power_call()) choose_counter(mode);
  }

  bool polled() const override { return info_.kind == "nvml"; }

  double lag_s() const override {
    return polled() && power_call_ == PowerCall::power_usage ? kOneSecondMeanLag : kInstantLag;
  }

  std::optional<double> read_watts(std::size_t device) override {
    const NvmlCard& card = cards_[device];
    std::optional<double> milliwatts;
    if (power_call_ == PowerCall::instant_field) {
      nvmlFieldValue_t field{};
      field.fieldId = NVML_FI_DEV_POWER_INSTANT;
      if (succeeded(card, nvml_->field_values(card.handle, 1, &field)) &&
          succeeded(card, field.nvmlReturn)) {
        milliwatts = field_number(field);
      }
    } else {
      milliwatts = read<unsigned>(card, nvml_->power_usage);
    }
    // A card that is switched on draws something: zero is a failed read.
    if (!milliwatts || !(*milliwatts > 0)) return std::nullopt;
    return *milliwatts / 1e3;
  }

  std::optional<CounterReading> read_counter(std::size_t device) override {
    if (polled() && is_superchip(cards_[device].device)) return std::nullopt;
    const auto millijoules = read<unsigned long long>(cards_[device], nvml_->total_energy);
    if (!millijoules || *millijoules == 0) return std::nullopt;
    const Joules total = Joules::from_millijoules(static_cast<double>(*millijoules));
    CounterReading& last = counters_[device];
    // 64 bits of millijoules never wrap, so a fall is a reset.
    if (total < last.total) ++last.breaks;
    last.total = total;
    return last;
  }

  DeviceState read_state(std::size_t device) override {
    const NvmlCard& card = cards_[device];
    DeviceState state;
    state.temperature_c = read<unsigned>(card, nvml_->temperature, NVML_TEMPERATURE_GPU);
    if (const auto rates = read<nvmlUtilization_t>(card, nvml_->utilization)) {
      state.utilization_percent = rates->gpu;
    }
    state.clocks.sm_mhz = read<unsigned>(card, nvml_->clock, NVML_CLOCK_SM);
    state.clocks.memory_mhz = read<unsigned>(card, nvml_->clock, NVML_CLOCK_MEM);
    const auto reasons = read<unsigned long long>(card, nvml_->clock_event_reasons).value_or(0);
    state.power_capped = (reasons & kPowerCapReason) != 0;
    state.throttled = (reasons & kThrottleReasons) != 0;
    state.power_limit_w = limit_in_force_w(*nvml_, card.handle);
    return state;
  }

  CardProcesses read_processes(std::size_t device) override { return processes_on(cards_[device]); }

  std::optional<std::int64_t> own_memory_bytes(std::size_t device) const override {
    const Device& card = cards_[device].device;
    const bool covers_host_memory = !polled() && is_superchip(card);
    return covers_host_memory || is_gb10(card) ? std::nullopt : card.memory_bytes;
  }

  std::string counter_break_cause() const override {
    return "it fell, as it does after a reset of the driver. Turn persistence mode on (`sudo "
           "nvidia-smi -pm 1`), or use --sensor nvml";
  }

  std::map<std::string, std::string> confinement() const override {
    std::vector<std::string> uuids;
    for (const Device& device : info_.devices) uuids.push_back(device.uuid);
    return {{"CUDA_VISIBLE_DEVICES", fmt::to_string(fmt::join(uuids, ","))}};
  }

 private:
  bool succeeded(const NvmlCard& card, nvmlReturn_t code) {
    if (code == NVML_ERROR_GPU_IS_LOST || code == NVML_ERROR_RESET_REQUIRED) {
      throw measurement_failed(
          fmt::format("{} stopped answering: {}", card.device.name, nvml_message(code)),
          "See `dmesg` for the cause. After a reset or a reboot, continue the measurement with "
          "--resume.");
    }
    last_code_ = code;
    return code == NVML_SUCCESS;
  }

  template <typename Value, typename Call, typename... Selectors>
  std::optional<Value> read(const NvmlCard& card, const Call& call, Selectors... selectors) {
    Value value{};
    if (!succeeded(card, call(card.handle, selectors..., &value))) return std::nullopt;
    return value;
  }

  /// Whether `reading` works on every card; if not, `unreadable_` is the first on which it fails.
  template <typename Reading>
  bool probe(Reading reading) {
    for (unreadable_ = 0; unreadable_ < cards_.size(); ++unreadable_) {
      for (int attempt = 1; !(this->*reading)(unreadable_); ++attempt) {
        if (attempt == kProbeAttempts || last_code_ == NVML_ERROR_FUNCTION_NOT_FOUND) return false;
        env_.pause(kSafeReadPauseS);
      }
    }
    return true;
  }

  /// One call for all cards and the whole session: sources are never mixed.
  bool choose_power_call() {
    for (const PowerCall call : {PowerCall::instant_field, PowerCall::power_usage}) {
      power_call_ = call;
      if (!probe(&NvmlSensor::read_watts)) continue;
      info_.kind = "nvml";
      info_.source = call == PowerCall::instant_field
                         ? "nvmlDeviceGetFieldValues, field 186 (POWER_INSTANT)"
                         : "nvmlDeviceGetPowerUsage";
      return true;
    }
    return false;
  }

  void choose_counter(NvmlMode mode) {
    if (mode == NvmlMode::power) refuse("no power reading", "Try --sensor nvml-counter");
    info_.kind = "nvml-counter";
    info_.source = "nvmlDeviceGetTotalEnergyConsumption";
    if (!probe(&NvmlSensor::read_counter)) {
      if (mode == NvmlMode::counter) refuse("no energy counter", "Try --sensor nvml");
      refuse("neither a power reading nor an energy counter", "Use another card");
    }
    if (std::ranges::any_of(info_.devices, is_superchip))
      info_.scope = "module: GPU, CPU and memory";
    if (mode == NvmlMode::power_else_counter) {
      warnings_.emplace_back(
          "This card does not report its power, so its energy counter is used instead. Energy is "
          "still measured, but no power traces are saved.");
    }
  }

  [[noreturn]] void refuse(const char* missing, const char* remedy) const {
    const Device& device = cards_.at(unreadable_).device;
    throw measurement_failed(
        fmt::format("{} ({}) has {}: {}", device.name, device.uuid, missing,
                    last_code_ == NVML_SUCCESS ? "it reads zero" : nvml_message(last_code_)),
        fmt::format("{}, or measure speed alone with --sensor none.", remedy));
  }

  /// Only the count is trusted: some drivers write larger records than their header declares, and
  /// in a container the process ids are the host's.
  CardProcesses processes_on(const NvmlCard& card) const {
    constexpr std::size_t capacity = 256;
    std::vector<nvmlProcessInfo_t> records(2 * capacity);
    const auto count_by = [&](const auto& call) {
      unsigned count = capacity;
      const nvmlReturn_t code = call(card.handle, &count, records.data());
      return code == NVML_SUCCESS || code == NVML_ERROR_INSUFFICIENT_SIZE ? count : 0;
    };
    return {count_by(nvml_->compute_processes) + count_by(nvml_->mps_processes),
            count_by(nvml_->graphics_processes)};
  }

  void note_surroundings(const NvmlCard& card) {
    const CardProcesses processes = processes_on(card);
    if (const unsigned count = processes.computing + processes.drawing; count > 0) {
      warnings_.push_back(
          fmt::format("{} other process{} on {}. The sensor measures the whole card, so any work "
                      "of theirs is counted too. Stop what you can.",
                      count, count == 1 ? " is" : "es are", card.device.name));
    }
    if (read<unsigned>(card, nvml_->power_source) == NVML_POWER_SOURCE_BATTERY) {
      warnings_.emplace_back(
          "The machine is on battery, which lowers the card's power limit and speed. Plug it in.");
    }
  }

  Env env_;
  std::unique_ptr<NvmlLibrary> nvml_;
  std::vector<NvmlCard> cards_;
  std::vector<CounterReading> counters_;
  PowerCall power_call_ = PowerCall::instant_field;
  nvmlReturn_t last_code_ = NVML_SUCCESS;
  std::size_t unreadable_ = 0;
};

}  // namespace

std::unique_ptr<Sensor> open_nvml(NvmlMode mode, const std::vector<std::string>& devices,
                                  const Env& env) {
  auto nvml = NvmlLibrary::open();
  if (!nvml) return nullptr;
  std::vector<NvmlCard> cards = select_cards(list_cards(*nvml), devices, env);
  if (cards.empty()) return nullptr;
  return std::make_unique<NvmlSensor>(std::move(nvml), std::move(cards), mode, env);
}

std::vector<Device> visible_nvidia_cards(const Env& env) {
  const auto nvml = NvmlLibrary::open();
  if (!nvml) return {};
  std::vector<Device> devices;
  for (const NvmlCard& card : visible_cards(list_cards(*nvml), env)) devices.push_back(card.device);
  return devices;
}

}  // namespace ecocompute
