#include "engine/server/server_engine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "engine/server/client.hpp"
#include "engine/server/server_runner.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

/// Older releases of vLLM crash on a UUID. An index means our card only in the order of the bus.
EnvironmentVariables with_card_indices(EnvironmentVariables variables, const SensorInfo& cards) {
  const auto visible = variables.find("CUDA_VISIBLE_DEVICES");
  if (visible == variables.end() || visible->second.empty()) return variables;
  std::vector<int> indices;
  for (const std::string& uuid : split(visible->second, ',')) {
    const auto card = std::ranges::find(cards.devices, uuid, &Device::uuid);
    if (card == cards.devices.end() || !card->cuda_index) return variables;
    indices.push_back(*card->cuda_index);
  }
  visible->second = fmt::to_string(fmt::join(indices, ","));
  variables["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  return variables;
}

}  // namespace

PreparedArm ServerEngine::prepare(const Arm& arm) {
  const ServerAddress address = ServerAddress::parse(arm.value.value());
  if (!address.is_local()) {
    if (!plan().allow_remote) {
      throw usage_error(
          address.host +
              " is a remote host, but energy can only be measured on this machine's cards",
          "Run ecocompute there. If the server does run on this machine's card, as "
          "in a container, add --allow-remote.");
    }
    env().warn(address.host +
               " looks remote (--allow-remote). Only this machine's energy is measured, so the "
               "figures are right only if the server runs here.");
  }
  server_api_key(env());  // refuses a broken key before any run
  if (arm.served_model) require_local_model(models_[arm.label] = *arm.served_model);
  if (engine_named(plan().engine) != kOllama) warn_of_sharing(arm);
  return {.model = address.root};
}

void ServerEngine::warn_of_sharing(const Arm& arm) const {
  if (arm.start_command) return;
  for (const Arm& other : plan().arms) {
    if (other.label == arm.label) continue;
    if (ServerAddress::parse(other.value.value()).root !=
        ServerAddress::parse(arm.value.value()).root) {
      env().warn(kResidentWarning);
    } else if (other.served_model == arm.served_model) {
      env().warn(
          "Two formats name the same server and model, so the same thing would be measured twice. "
          "Give each its own URL or --arm-model.");
    }
  }
}

std::unique_ptr<Runner> ServerEngine::start(const Arm& arm, const PreparedArm& prepared) {
  ServerRun run{.plan = plan_for_arm(plan(), arm),
                .arm = arm,
                .environment = with_card_indices(confinement(), cards()),
                .meters_card = sensor().meters_gpu(),
                .digest = prepared.sha256,
                .env = env()};
  for (const auto& [label, model] : models_) run.models.push_back(model);
  return start_server_run(std::move(run));
}

}  // namespace ecocompute
