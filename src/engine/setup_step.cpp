#include "engine/setup_step.hpp"

#include "core/text.hpp"

namespace ecocompute {

std::optional<std::string> run_setup_step(const Command& command, const std::string& activity,
                                          const Env& env) {
  ChildProcess process(command, env);
  process.close_input();
  const Stopwatch watch(env.clock());
  while (!process.wait(1)) env.status(activity + ", " + format_duration(watch.seconds()));
  if (process.exit_code() == 0) return std::nullopt;
  return process.describe_exit() + process.last_words();
}

}  // namespace ecocompute
