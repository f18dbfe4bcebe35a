// Which versions of torch and its companions to install for the transformers engine.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "engine/installers.hpp"
#include "model/device.hpp"

namespace ecocompute {

struct WantedStack {
  /// The version of each package, by its name.
  std::map<std::string, std::string> versions;
  /// The CUDA version that torch was built for, if that matters.
  std::optional<std::string> cuda;
};

/// The newest published stack that the metered cards and their driver can run.
WantedStack default_stack(const SensorInfo& sensor);

/// The version of transformers for models that the published stacks are too old for.
inline constexpr const char* kNewestTransformers = "5.27.1";

/// Why PyPI's build of the stack's torch cannot use `cards`, and the remedy; nothing if it can.
std::optional<Error> torch_incompatibility(const WantedStack& stack, const SensorInfo& cards);

/// The stack for --preset submission: the pinned versions of the reference implementation, with the
/// newest torch that its bitsandbytes has kernels for.
WantedStack submission_stack();

/// Returns the stack with this id among the published sessions. If there is none, throws a usage
/// error that lists the stacks that can be installed.
WantedStack published_stack(const std::string& id);

/// `stack` and what it needs besides, at versions that work with it.
PythonNeeds python_needs(const WantedStack& stack);

/// "NAME WANTED (have FOUND)" for each version of `wanted` that `found` does not have.
std::vector<std::string> unmet_versions(const WantedStack& wanted, const WantedStack& found);

}  // namespace ecocompute
