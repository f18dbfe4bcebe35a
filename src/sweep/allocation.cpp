#include "sweep/allocation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "catalog/card.hpp"
#include "catalog/engine.hpp"
#include "catalog/fits.hpp"
#include "catalog/typed_card.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/choice.hpp"
#include "sensor/nvml_sensor.hpp"

namespace ecocompute {
namespace {

bool meters_no_card(const Plan& plan) {
  return plan.sensor == "none" || plan.sensor == "rapl" || plan.sensor_cmd;
}

/// Without an integrated GPU that only drives the display beside a real card.
std::vector<Device> amd_cards_for_work(const Env& env) {
  std::vector<Device> cards = amd_cards(env);
  const auto is_small = [](const Device& card) {
    return card.memory_bytes && card.memory_bytes <= std::int64_t{2} << 30;
  };
  if (!std::ranges::all_of(cards, is_small)) std::erase_if(cards, is_small);
  return cards;
}

Allocation open_allocation(const Plan& plan, const Env& env) {
  // A command's meter is opened by each cell, which has the whole machine to itself.
  if (plan.sensor_cmd) return {};
  const auto unknown_place = [](const Sensor*) { return EnginePlace(); };
  const SensorInfo sensor = choose_sensor(plan, unknown_place, env.silenced())->info();
  return {.cards = sensor.meters_gpu() ? sensor.devices : std::vector<Device>{},
          .has_sensor = sensor.present(),
          .on_cpu = !sensor.meters_gpu()};
}

std::vector<std::string> every_card(const Plan& plan, const Env& env) {
  std::vector<Device> cards;
  if (plan.sensor != "amdgpu") cards = visible_nvidia_cards(env);
  if (cards.empty()) cards = amd_cards_for_work(env);
  if (cards.empty()) {
    throw measurement_failed(
        "--cards all found no GPU on this machine",
        "Leave out --cards, or run `ecocompute doctor` to see what this machine has.");
  }
  std::vector<std::string> uuids;
  for (const Device& card : cards) uuids.push_back(card.uuid);
  return uuids;
}

}  // namespace

bool Allocation::collides_with(const Allocation& other) const {
  return cards.empty() || other.cards.empty() ||
         std::ranges::find_first_of(cards, other.cards, {}, &Device::uuid, &Device::uuid) !=
             cards.end();
}

Allocations::Allocations(std::vector<std::string> shared, const Env& env)
    : shared_(std::move(shared)), env_(env) {}

const std::vector<Allocation>& Allocations::candidates(const Plan& plan) {
  const auto is_served = [&](const Arm& arm) { return arm_engine(plan, arm).is_server(); };
  if (!shared_.empty() && plan.devices.empty() && std::ranges::any_of(plan.arms, is_served)) {
    throw usage_error(
        "--cards cannot be used with a server, because the sweep cannot choose the card that a "
        "server runs on",
        "Leave out --cards, and name the server's card with `device` in the plan.");
  }
  std::vector<std::string> key = plan.devices;
  key.push_back(plan.sensor);
  std::vector<Allocation>& allocations = known_[key];
  if (allocations.empty()) {
    const bool movable = !shared_.empty() && plan.devices.empty() && !meters_no_card(plan);
    allocations = movable ? shared_allocations(plan) : std::vector{own_allocation(plan)};
  }
  return allocations;
}

std::vector<Allocation> Allocations::shared_allocations(const Plan& plan) const {
  const bool all = shared_.size() == 1 && equals_ignoring_case(shared_[0], "all");
  std::vector<Allocation> allocations;
  for (const std::string& name : all ? every_card(plan, env_) : shared_) {
    try {
      Allocation allocation = open_allocation({.sensor = plan.sensor, .devices = {name}}, env_);
      allocation.device = allocation.cards.at(0).uuid;
      allocations.push_back(std::move(allocation));
    } catch (const Error& error) {
      throw Error(error.code(), replace_all(error.what(), "--device", "--cards"),
                  replace_all(error.remedy(), "--device", "--cards"));
    }
  }
  return allocations;
}

Allocation Allocations::own_allocation(const Plan& plan) const {
  try {
    return open_allocation(plan, env_);
  } catch (const Error& error) {
    // Those cells fail by themselves, and the others still run.
    env_.warn("Some of the plan's measurements will fail: " + error.describe());
    return {};
  }
}

Allocation allocation_named(const std::string& gpu) {
  const auto card = find_typed_card({gpu});
  if (!card || !card->memory_gb) {
    const std::vector<std::string> similar = similar_cards(gpu);
    throw usage_error(
        fmt::format("--gpu '{}' is not a card whose memory is known", gpu),
        similar.empty()
            ? "Leave out --gpu. Each model is then checked against the card that it is given."
            : fmt::format("Did you mean {}?", fmt::join(similar, ", ")));
  }
  return {.cards = {{.name = card->name,
                     .arch = card->arch,
                     .memory_bytes = std::llround(1e9 * capacity_gb(*card).value())}}};
}

Allocation allocation_of_job(const Plan& plan, const Env& env) {
  if (meters_no_card(plan)) return open_allocation(plan, env);
  // SLURM_JOB_GPUS counts the node's device files, which NVML orders otherwise. What the job can
  // open, narrowed by CUDA_VISIBLE_DEVICES, is what any CUDA program in it would compute on.
  std::vector<Device> cards;
  if (plan.sensor != "amdgpu") cards = visible_nvidia_cards(env);
  const bool narrowed = !cards.empty() && env.variable("CUDA_VISIBLE_DEVICES");
  if (cards.empty()) cards = amd_cards_for_work(env);
  if (cards.empty()) {
    throw measurement_failed(
        "the Slurm job has no GPU whose power can be read",
        "Ask for a GPU with --sbatch, or set `sensor` to none or rapl in the plan.");
  }
  if (cards.size() > 1 && !narrowed) {
    throw measurement_failed(
        fmt::format("the job sees {} cards, and Slurm has not said which is its own", cards.size()),
        "Ask for a GPU as a generic resource, such as --sbatch=--gres=gpu:1.");
  }
  return {.cards = {cards.front()}, .device = cards.front().uuid};
}

}  // namespace ecocompute
