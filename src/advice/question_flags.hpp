// From named settings, as a command line or a query gives them, to a Question.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "advice/advisor.hpp"
#include "core/arguments.hpp"
#include "core/device.hpp"

namespace ecocompute {

/// gpu, arch, precision, engine, stack and batch-size.
std::vector<Flag> setup_flags();
/// Those, and the model, the workload, the baseline, the quality limit and the usage.
std::vector<Flag> question_flags();

/// What a question may learn from this machine. A server leaves it empty.
struct LocalMachine {
  /// Asked only if neither gpu nor arch is given.
  std::function<std::optional<Device>()> card;
  /// Whether `model` may be a folder to read.
  bool read_folders = false;
};

/// From setup_flags(), all optional. Throws a usage error, with suggestions for an unknown name.
Question setup_from(const Arguments& arguments, const Advisor& advisor);
/// From question_flags(); it needs a card or an architecture, and a size. Throws likewise.
Question question_from(const Arguments& arguments, const Advisor& advisor,
                       const LocalMachine& local = {});

}  // namespace ecocompute
