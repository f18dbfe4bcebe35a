// The software that a measurement ran on, and the one name that such a stack goes by. Results from
// different stacks are never averaged.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ecocompute {

struct Stack {
  std::string engine;
  std::string engine_version;
  /// Where the engine computes: "cpu", "cuda", "rocm", ...
  std::optional<std::string> backend;
  std::optional<std::string> python;
  std::optional<std::string> torch_cuda;
  std::map<std::string, std::string> packages;
  /// The engine's own account of its build, such as llama.cpp's list of CPU features.
  std::optional<std::string> build_info;
};

/// Lists each component that both stacks name with different values, as in "torch 2.5.1 -> 2.6.0".
std::vector<std::string> stack_changes(const Stack& before, const Stack& after);

/// The package versions that the EcoCompute reference publishes its results with.
const std::map<std::string, std::string>& reference_pins();

/// "NAME FOUND != PINNED" for each pin that `packages` does not meet; FOUND may be "missing".
std::vector<std::string> pin_differences(const std::map<std::string, std::string>& packages);

}  // namespace ecocompute
