// The settings of `energy_estimate`: flags over the parameters file over the defaults.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/arguments.hpp"
#include "io/files.hpp"

namespace ecocompute {

struct DropInSettings {
  fs::path output_dir = "workspace/outputs";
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
  /// Set if a link is wanted.
  std::optional<std::string> share_site;
  /// Flags that go to `measure` as they are.
  Arguments measure_flags;
  /// What was overruled.
  std::vector<std::string> warnings;
};

std::vector<Flag> drop_in_flags();

/// Throws a usage error for a flag, and invalid_input or unreadable_input for the file.
DropInSettings drop_in_settings(const Arguments& arguments);

}  // namespace ecocompute
