#include "engine/default_model.hpp"

#include <fmt/format.h>

#include "catalog/model.hpp"
#include "core/error.hpp"
#include "core/plan.hpp"
#include "engine/hub/hub.hpp"
#include "engine/llama/model_files.hpp"

namespace ecocompute {
namespace {

/// Throws, with the cause, unless the hub answers or the cache holds the whole model.
void require_obtainable(const std::string& hub_id, const Env& env) {
  HubRepository repository({.repository = hub_id}, env);
  if (repository.online()) return;
  const auto files = checkpoint_files(repository.files());
  if (files.empty()) {
    throw unreadable_input("the hub cannot be reached, and the cache lacks the weights");
  }
  for (const auto& file : files) repository.fetch(file);
}

}  // namespace

std::string default_model_of(const std::string& shape, const Env& env) {
  std::string synthetic = std::string(kSyntheticPrefix) + shape;
  std::string hub_id = model_named(shape).hub_id;
  try {
    require_obtainable(hub_id, env);
    return hub_id;
  } catch (const HubIsBusy&) {
    throw;
  } catch (const Error& error) {
    if (error.code() != ExitCode::unreadable_input) throw;
    env.warn(fmt::format(
        "Measuring {} in place of the default model: {}. Its random weights have that model's "
        "speed but no perplexity. Check the network, or give --model a model on this machine.",
        synthetic, error.what()));
    return synthetic;
  }
}

}  // namespace ecocompute
