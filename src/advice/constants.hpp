// The physical model of the time and energy of inference, and its constants, which data/physics.csv
// explains and scripts/fit fits.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

namespace ecocompute::physics {

struct MemoryConstants {
  double reach, joules_per_gb, awake_share, busy_share;
};

struct LinkConstants {
  double sync_us, gb_s;
};

struct RuntimeConstants {
  double layer_us, mixture_us, step_ms, sequence_us, cache_reach;
};

struct KernelConstants {
  double reach = 1, arithmetic = 1, python = 1;
  double unpack = 0, layer_us = 0, bytes = 0, batched_bytes = 0;
};

/// The table of constants. Those that every step needs are looked up once, into members.
class Constants {
  std::map<std::string, double, std::less<>> values_;
  std::string origin_;

 public:
  /// Throws invalid_input if a constant is missing or outside its bounds.
  Constants(std::string_view csv, std::string origin);

  static const Constants& bundled();

  double value(std::string_view name) const;

  MemoryConstants hbm = memory("hbm"), gddr = memory("gddr"), lpddr = memory("lpddr");
  LinkConstants nvlink{value("nvlink.sync_us"), value("nvlink.gb_s")};
  LinkConstants pcie{value("pcie.sync_us"), value("pcie.gb_s")};
  /// Indexed by the enum Runtime.
  std::array<RuntimeConstants, 3> runtimes{runtime("server"), runtime("llama.cpp"),
                                           runtime("transformers")};
  double arithmetic_reach = value("reach.arithmetic"), amd_reach = value("reach.amd");
  double mixture_reach = value("reach.mixture"), mixture_sync = value("mixture_sync");
  double mixture_kernels = value("mixture_kernels"), hbm_unpacked = value("reach.hbm_unpacked");
  double overlap = value("overlap"), expert_spread = value("expert_spread");
  double layer_exponent = value("layer_exponent"), activation_bytes = value("activation_bytes");
  double recurrent_us = value("recurrent_us"), mixture_slicing = value("mixture_slicing");
  double old_step = value("old.step"), old_sequence = value("old.sequence");
  double python_layer_us = value("python_layer_us");
  double awake_w = value("awake_w");
  double joules_exponent = value("joules_per_gb.exponent"), throttling = value("throttling");
  double arithmetic_share = value("arithmetic_share"), unpack_share = value("unpack_share");

  const KernelConstants& kernel(std::string_view name) const;
  double overhead(std::string_view engine) const;

 private:
  MemoryConstants memory(const std::string& kind) const;
  RuntimeConstants runtime(const std::string& name) const;

  std::map<std::string, KernelConstants, std::less<>> kernels_;
  std::map<std::string, double, std::less<>> overheads_;
};

}  // namespace ecocompute::physics
