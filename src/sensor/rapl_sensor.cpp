#include "sensor/rapl_sensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "sensor/sysfs.hpp"

namespace ecocompute {
namespace {

/// One counter, unwrapped.
class Zone {
 public:
  Zone(const fs::path& folder, std::string name)
      : file_(folder / "energy_uj"),
        name_(std::move(name)),
        range_uj_(read_numeric_attribute(folder / "max_energy_range_uj")) {}

  const std::string& name() const { return name_; }
  const fs::path& file() const { return file_; }
  double raw_uj() const { return last_uj_.value_or(0); }
  CounterReading reading() const { return {Joules(total_uj_ / 1e6), breaks_}; }

  /// Returns whether the counter could be read.
  bool update() {
    const auto now = read_numeric_attribute(file_);
    if (!now) return false;
    double advance = *now - last_uj_.value_or(*now);
    if (advance < 0 && range_uj_) advance += *range_uj_;
    if (advance < 0) {
      ++breaks_;
    } else {
      total_uj_ += advance;
    }
    last_uj_ = now;
    return true;
  }

 private:
  fs::path file_;
  std::string name_;
  std::optional<double> range_uj_;
  std::optional<double> last_uj_;
  double total_uj_ = 0;
  int breaks_ = 0;
};

bool within_one_percent(double a, double b) { return std::abs(a - b) <= 0.01 * std::max(a, b); }

/// On some AMD CPUs every die of a package shows the package's one counter.
bool are_mirrors(Zone a, Zone b, const Env& env) {
  const auto package = [](const Zone& zone) {
    return zone.name().substr(0, zone.name().find("-die"));
  };
  if (package(a) != package(b)) return false;
  // The two reads are not simultaneous, so one mismatch proves nothing.
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (!a.update() || !b.update()) continue;
    const Joules a_before = a.reading().total;
    const Joules b_before = b.reading().total;
    env.pause(0.3);
    if (a.update() && b.update() && within_one_percent(a.raw_uj(), b.raw_uj()) &&
        within_one_percent((a.reading().total - a_before).value(),
                           (b.reading().total - b_before).value())) {
      return true;
    }
  }
  return false;
}

std::string cpu_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unnamed CPU";
}

/// Every zone once. Cores are inside their package, and intel-rapl-mmio repeats intel-rapl.
std::vector<Zone> list_zones(const Env& env) {
  const fs::path powercap = sysfs_root(env) / "class/powercap";
  auto tops = entries_starting_with(powercap, "intel-rapl:");
  if (tops.empty()) tops = entries_starting_with(powercap, "intel-rapl-mmio:");
  // A subzone is listed beside its package, inside it, or both.
  std::map<std::string, fs::path> folders;
  for (const fs::path& top : tops) {
    folders.emplace(top.filename().string(), top);
    for (const fs::path& child : entries_starting_with(top, top.filename().string() + ":")) {
      folders.emplace(child.filename().string(), child);
    }
  }
  std::vector<Zone> zones;
  for (const auto& [id, folder] : folders) {
    zones.emplace_back(folder, read_attribute(folder / "name").value_or(""));
  }
  return zones;
}

class RaplSensor : public Sensor {
 public:
  explicit RaplSensor(const Env& env) {
    for (Zone& zone : list_zones(env)) {
      if (zone.name().starts_with("package")) {
        add_package(std::move(zone), env);
      } else if ((zone.name() == "dram" || zone.name() == "psys") && zone.update()) {
        others_.push_back(std::move(zone));
      }
    }
    std::vector<std::string> names;
    for (const Zone& zone : packages_) {
      names.push_back(zone.name());
      info_.devices.push_back({.uuid = "cpu-" + zone.name(), .name = cpu_name(), .arch = "cpu"});
    }
    info_.kind = "rapl";
    info_.source = fmt::format("powercap energy_uj of {}", fmt::join(names, ", "));
    info_.scope = "CPU packages, without DRAM";
  }

  bool polled() const override { return false; }
  double lag_s() const override { return 0.05; }

  std::optional<CounterReading> read_counter(std::size_t device) override {
    if (!packages_[device].update()) return std::nullopt;
    CounterReading reading = packages_[device].reading();
    if (device == 0) reading.others = read_others();
    return reading;
  }

  void keep_count() override {
    for (Zone& zone : packages_) zone.update();
    for (Zone& zone : others_) zone.update();
  }

  std::string counter_break_cause() const override {
    return "it wrapped around to zero, and its range (max_energy_range_uj) cannot be read";
  }

  /// Hides every card, since its energy would be missing.
  std::map<std::string, std::string> confinement() const override {
    return variables_hiding_cards();
  }

 private:
  void add_package(Zone zone, const Env& env) {
    if (!zone.update()) env.pause(0.01);
    if (!zone.update()) {
      throw measurement_failed(fmt::format("the CPU's energy counter (RAPL) at {} cannot be read; "
                                           "since Linux 5.10 only root has permission",
                                           zone.file().string()),
                               "Allow it until the next boot: sudo chmod a+r "
                               "/sys/class/powercap/intel-rapl:*/energy_uj");
    }
    if (std::ranges::none_of(packages_,
                             [&](const Zone& kept) { return are_mirrors(kept, zone, env); })) {
      packages_.push_back(std::move(zone));
    }
  }

  /// A kind is left out once any of its zones has lost count.
  std::map<std::string, Joules> read_others() {
    std::map<std::string, Joules> totals;
    std::vector<std::string> unknown;
    for (Zone& zone : others_) {
      const std::string kind = zone.name() == "psys" ? "platform" : zone.name();
      if (!zone.update() || zone.reading().breaks > 0) unknown.push_back(kind);
      totals[kind] = totals[kind] + zone.reading().total;
    }
    for (const std::string& kind : unknown) totals.erase(kind);
    return totals;
  }

  std::vector<Zone> packages_;
  std::vector<Zone> others_;
};

}  // namespace

std::unique_ptr<Sensor> open_rapl(const Env& env) {
  auto sensor = std::make_unique<RaplSensor>(env);
  if (sensor->device_count() == 0) return nullptr;
  return sensor;
}

}  // namespace ecocompute
