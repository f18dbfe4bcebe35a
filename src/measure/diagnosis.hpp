// What this machine can measure with, what it lacks, and how to mend that. Installs nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/env.hpp"
#include "model/device.hpp"
#include "sensor/checkup.hpp"

namespace ecocompute {

/// A sensor or an engine.
struct Component {
  std::string name;
  bool available = false;
  /// What it is if available; else why it is not.
  std::string detail;
  /// What the user can do if it is missing or limited; may be empty.
  std::string remedy;
  std::map<std::string, std::string> versions;
};

struct ExaminedCard {
  Device device;
  std::string sensor;
  std::optional<Checkup> checkup;
  /// Why there is no checkup.
  std::optional<std::string> problem;
};

struct Diagnosis {
  std::vector<Component> sensors;
  std::vector<ExaminedCard> cards;
  std::vector<Component> engines;
};

/// Watches each visible card for a few seconds, unless a measurement is using it.
Diagnosis diagnose(const Env& env);

}  // namespace ecocompute
