// The settings of `energy_estimate`. A flag overrides the parameters file, which overrides the
// defaults.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/plan_settings.hpp"

namespace ecocompute {

struct MlcubeSettings {
  std::optional<std::string> parameters_file;
  std::string output_dir = "workspace/outputs";
  std::string model_name = "TinyLlama/TinyLlama-1.1B-Chat-v1.0";
  std::optional<double> params_b;
  /// FP16, NF4 or INT8.
  std::string precision = "NF4";
  /// An architecture, a card's name or "auto".
  std::optional<std::string> gpu_arch;
  int batch_size = 1;
  /// The prompt's length, unlike `measure`'s --context-length.
  int context_length = 2048;
  int tokens = 256;
  int iterations = 10;
  int warmup = 2;
  double sample_rate_hz = 10;
  std::string thermal_mode = "cold";
  bool power_trace = false;
  bool quality_probe = true;
  std::optional<std::string> quality_text;
  int quality_seq_len = 1024;

  bool dry_run = false;
  bool prefetch = false;
  bool share = false;
  /// Where a shared link leads.
  std::string site = "https://quantenergy.tech";
  /// The settings that are passed on to `measure` unchanged, such as the card and the timeout.
  PlanRequest measure;
  /// Warnings about values in the parameters file that were ignored.
  std::vector<std::string> warnings;
};

SettingTable mlcube_settings(MlcubeSettings& settings);

/// Throws a usage error for a flag, and invalid_input or unreadable_input for the file.
MlcubeSettings read_mlcube_settings(const SettingTexts& flags);

}  // namespace ecocompute
