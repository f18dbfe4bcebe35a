#include "render/paper/software.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "base/text.hpp"

namespace ecocompute {

void add_software(SoftwareVersions& versions, const Stack& stack) {
  std::map<std::string, std::string> own = stack.packages;
  own[stack.engine] = stack.engine_version;
  own["backend"] = stack.backend.value_or("");
  own["CUDA"] = stack.torch_cuda.value_or("");
  for (const auto& [name, version] : own) {
    if (!version.empty() && version != "unknown") versions[name].insert(version);
  }
}

std::string engine_settings(const Conditions& conditions) {
  std::vector<std::string> settings = split(conditions.options, ',');
  std::erase_if(settings, [](std::string_view setting) {
    return is_one_of(take_until(setting, '='),
                     {"arrivals", "backend", "max_tokens", "prompts", "workload"});
  });
  return fmt::to_string(fmt::join(settings, ", "));
}

}  // namespace ecocompute
