#include "core/stack.hpp"

#include <fmt/format.h>

namespace ecocompute {

std::vector<std::string> stack_changes(const Stack& before, const Stack& after) {
  std::vector<std::string> changes;
  using Value = std::optional<std::string>;
  const auto compare = [&](const std::string& name, const Value& was, const Value& is) {
    if (was && is && *was != *is) changes.push_back(fmt::format("{} {} -> {}", name, *was, *is));
  };
  compare("engine", before.engine, after.engine);
  compare(before.engine, before.engine_version, after.engine_version);
  compare("backend", before.backend, after.backend);
  compare("Python", before.python, after.python);
  compare("CUDA", before.torch_cuda, after.torch_cuda);
  compare("build", before.build_info, after.build_info);
  for (const auto& [name, version] : before.packages) {
    const auto found = after.packages.find(name);
    if (found != after.packages.end() && name != before.engine) {
      compare(name, version, found->second);
    }
  }
  return changes;
}

const std::map<std::string, std::string>& reference_pins() {
  static const std::map<std::string, std::string> pins{{"transformers", "4.57.6"},
                                                       {"bitsandbytes", "0.43.3"},
                                                       {"accelerate", "1.14.0"},
                                                       {"nvidia-ml-py", "13.610.43"},
                                                       {"sentencepiece", "0.2.2"}};
  return pins;
}

std::vector<std::string> pin_differences(const std::map<std::string, std::string>& packages) {
  std::vector<std::string> differences;
  for (const auto& [name, pinned] : reference_pins()) {
    const auto found = packages.find(name);
    const std::string version = found == packages.end() ? "missing" : found->second;
    if (version != pinned) differences.push_back(fmt::format("{} {} != {}", name, version, pinned));
  }
  return differences;
}

}  // namespace ecocompute
