#include "measure/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <functional>

#include "base/error.hpp"
#include "catalog/engine.hpp"
#include "engine/engine.hpp"
#include "engine/transformers/stack_choice.hpp"
#include "measure/card_locks.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/choice.hpp"
#include "sensor/nvml_sensor.hpp"
#include "sensor/rapl_sensor.hpp"
#include "sensor/sysfs.hpp"

namespace ecocompute {
namespace {

using SensorOpener = std::function<std::unique_ptr<Sensor>()>;

/// Runs `attempt`, and returns what it threw. Ctrl-C still ends the diagnosis.
std::optional<Error> catch_error(const std::function<void()>& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.code() == ExitCode::interrupted) throw;
    return error;
  }
}

/// `absent` says what to report if there is no such hardware.
Component examine_sensor(Component absent, const SensorOpener& open) {
  std::unique_ptr<Sensor> sensor;
  if (const auto fault = catch_error([&] { sensor = open(); })) {
    return {absent.name, false, fault->what(), fault->remedy()};
  }
  if (!sensor) return absent;
  const SensorInfo& info = sensor->info();
  Component found{absent.name, true,
                  fmt::format("{}; {}", info.source.value_or(""), info.scope.value_or(""))};
  if (info.driver) found.versions["driver"] = *info.driver;
  return found;
}

std::vector<Component> examine_sensors(const Env& env) {
  const std::string no_card = nvml_lacks_driver()
                                  ? "NVML is installed, but the NVIDIA driver is not loaded"
                                  : "no NVIDIA driver, or no card is visible";
  const std::string card_remedy =
      "If you have an NVIDIA card, check that `nvidia-smi` works, and unset CUDA_VISIBLE_DEVICES.";
  return {examine_sensor({"nvml", false, no_card, card_remedy},
                         [&] { return open_nvml(NvmlMode::power, {}, env); }),
          examine_sensor({"nvml-counter", false, no_card},
                         [&] { return open_nvml(NvmlMode::counter, {}, env); }),
          examine_sensor({"amdgpu", false, "no AMD card"}, [&] { return open_amd({}, env); }),
          examine_sensor(
              {"rapl", false, "no CPU energy counter; virtual machines and containers hide it",
               "On a physical machine with an Intel or AMD CPU, run: sudo modprobe intel_rapl_msr"},
              [&] { return open_rapl(env); })};
}

ExaminedCard examine_card(const Device& device, const SensorOpener& open, const Env& env) {
  ExaminedCard card{device};
  const auto fault = catch_error([&] {
    const auto lock = try_lock_device(device, env);
    if (!lock)
      throw measurement_failed(
          "a measurement is using it, and checking its sensor could disturb that measurement");
    const auto sensor = open();
    card.sensor = sensor->info().kind;
    env.status("Watching the sensor of " + device.name + " for a few seconds");
    card.checkup = check_sensor(*sensor, env);
  });
  if (fault) card.problem = fault->describe();
  env.clear_status();
  return card;
}

std::vector<ExaminedCard> examine_cards(const Env& env) {
  std::vector<Device> nvidia;
  catch_error([&] { nvidia = visible_nvidia_cards(env); });  // the list of sensors shows the fault
  std::vector<ExaminedCard> cards;
  for (const Device& device : nvidia) {
    const auto open = [&] { return open_nvml(NvmlMode::power_else_counter, {device.uuid}, env); };
    cards.push_back(examine_card(device, open, env));
  }
  for (const Device& device : amd_cards(env)) {
    cards.push_back(examine_card(device, [&] { return open_amd({device.uuid}, env); }, env));
  }
  return cards;
}

Component examine_llama_cpp(const SensorInfo& card, const Env& env) {
  const Plan plan{.engine = kLlamaCpp.name, .timeout = 60};
  const auto engine = make_engine(plan, env);
  engine->set_default_card(card);
  EngineDescription description;
  env.status("Starting llama.cpp");
  if (const auto fault = catch_error([&] { description = engine->describe(); })) {
    return {plan.engine, false, fault->what(), fault->remedy()};
  }
  const std::string backend = description.backend.value_or("unknown");
  return {plan.engine,
          true,
          "backend " + backend,
          card.present() && backend == "cpu"
              ? fmt::format("It leaves {} unused. {}", card.devices[0].name,
                            description.how_to_use_card)
              : "",
          {{"llama.cpp", description.version.value_or("unknown")}}};
}

/// From the names of its folders, which is instant where importing torch takes seconds.
std::map<std::string, std::string> installed_versions(const fs::path& environment) {
  std::map<std::string, std::string> versions;
  for (const fs::path& python : entries_starting_with(environment / "lib", "python")) {
    for (const std::string name : {"torch", "transformers", "bitsandbytes", "torchao"}) {
      for (const fs::path& entry : entries_starting_with(python / "site-packages", name + "-")) {
        versions[name] = entry.stem().string().substr(name.size() + 1);
      }
    }
  }
  return versions;
}

std::vector<Component> examine_transformers(const SensorInfo& card, const Env& env) {
  std::vector<Component> found;
  for (const fs::path& folder : entries_starting_with(env.cache_folder() / "python", "")) {
    auto versions = installed_versions(folder);
    if (!versions.contains("bitsandbytes")) continue;
    found.push_back({"transformers", true, folder.string(), "", std::move(versions)});
  }
  if (const auto mismatch = torch_incompatibility(default_stack(card), card)) {
    found.push_back({"transformers", false, mismatch->what(), mismatch->remedy()});
  }
  if (!found.empty()) return found;
  return {
      {"transformers", false, "its Python environment is not installed yet",
       "`ecocompute measure --precision NF4` installs it. To use your own, give --python PATH."}};
}

Component examine_servers(const Env& env) {
  std::vector<std::string> programs;
  constexpr std::array server_programs{"vllm", "sglang", "llama-server", "ollama"};
  for (const char* name : server_programs) {
    if (env.find_program(name)) programs.emplace_back(name);
  }
  return {kOpenAi.name, true,
          programs.empty() ? "built in; no known server is on PATH"
                           : fmt::format("built in; on PATH: {}", fmt::join(programs, ", "))};
}

}  // namespace

Diagnosis diagnose(const Env& env) {
  Diagnosis diagnosis{.cards = examine_cards(env)};
  diagnosis.sensors = examine_sensors(env);
  const SensorInfo card = default_card_info(env);
  diagnosis.engines = {examine_llama_cpp(card, env)};
  for (Component& engine : examine_transformers(card, env))
    diagnosis.engines.push_back(std::move(engine));
  diagnosis.engines.push_back(examine_servers(env));
  for (const std::string& name : {kCommand.name, kUsersWorker.name})
    diagnosis.engines.push_back({name, true, "built in"});
  return diagnosis;
}

}  // namespace ecocompute
