#include "engine/llama/server_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <regex>

#include "core/text.hpp"
#include "io/child_process.hpp"

namespace ecocompute {
namespace {

/// The package's number is the true one: its server reports that of conda-forge's recipe.
std::optional<std::string> conda_build_number(const fs::path& program) {
  static const std::regex record(R"(llama\.cpp-(\d+)-.*\.json)");
  std::error_code absent;
  const fs::path prefix = fs::canonical(program, absent).parent_path().parent_path();
  for (const auto& entry : fs::directory_iterator(prefix / "conda-meta", absent)) {
    const std::string name = entry.path().filename();
    if (std::smatch found; std::regex_match(name, found, record)) return "b" + found.str(1);
  }
  return std::nullopt;
}

/// BLAS libraries are listed too, with no memory, and so are other machines' devices.
std::vector<ServerDevice> listed_gpus(const std::string& listing) {
  static const std::regex device(R"((\w+): (.*) \(([1-9]\d{0,9}) MiB, \d+ MiB free\))");
  std::vector<ServerDevice> devices;
  for (const std::string& line : split(listing, '\n')) {
    std::smatch found;
    if (!std::regex_match(line, found, device) || line.starts_with("RPC")) continue;
    devices.push_back({found.str(1), printable(found.str(2)), std::stod(found.str(3)) * (1 << 20)});
  }
  return devices;
}

bool is_of_another_maker(const ServerDevice& device, const SensorInfo& cards) {
  const std::string name = lower(device.backend() + " " + device.name);
  const bool is_nvidia = name.starts_with("cuda") || contains(name, "nvidia");
  const bool is_amd = name.starts_with("rocm") || contains(name, "amd") || contains(name, "radeon");
  return contains(name, "intel") || (cards.is_nvml() ? is_amd : is_nvidia);
}

/// A build may list one card under two backends, and others that are not metered. CUDA obeys the
/// meter's choice of card; the rest are told apart by name, and then by the size of their memory.
std::vector<ServerDevice> choose_devices(std::vector<ServerDevice> devices, const SensorInfo& cards,
                                         const EnvironmentVariables& environment, const Env& env) {
  const Device card = cards.meters_gpu() ? cards.devices.at(0) : Device{};
  if (cards.meters_gpu()) {
    std::erase_if(devices, [&](const auto& device) { return is_of_another_maker(device, cards); });
  }
  std::ranges::stable_sort(devices, {}, [&](const ServerDevice& device) {
    const bool is_cuda = device.backend() == "cuda";
    const double memory_gap =
        card.memory_bytes ? device.memory_bytes - static_cast<double>(*card.memory_bytes) : 0;
    return std::tuple(device.backend() == "vulkan", device.is_software(),
                      !is_cuda && !contains(lower(device.name), lower(card.name)),
                      is_cuda ? 0 : std::round(std::abs(memory_gap) / 2e9));
  });
  if (devices.empty()) return devices;
  const std::string backend = devices.front().backend();
  std::erase_if(devices, [&](const ServerDevice& device) { return device.backend() != backend; });
  // As in the worker, CUDA takes every card that the meter or the user has made visible.
  constexpr const char* visible = "CUDA_VISIBLE_DEVICES";
  if (backend == "cuda" && (environment.contains(visible) || env.variable(visible))) return devices;
  devices.resize(std::min(devices.size(), cards.meters_gpu() ? cards.devices.size() : 1));
  return devices;
}

}  // namespace

std::string ServerDevice::backend() const {
  return lower(id.substr(0, id.find_last_not_of("0123456789") + 1));
}

bool ServerDevice::is_software() const {
  return name.starts_with("llvmpipe") || name.starts_with("SwiftShader");
}

std::string ServerProgram::shell_line(const std::string& arguments, const Env& env) const {
  // Each flag has such a variable, which could keep experts on the CPU or add a draft model.
  static const std::regex flag_variable(R"(LLAMA_ARG_\w+)");
  std::string line;
  for (const auto& [name, value] : env.variables()) {
    if (std::regex_match(name, flag_variable)) line += "unset " + name + "; ";
  }
  // llama.cpp loads any library in its working folder that is named like a backend.
  return line + fmt::format("cd {} && exec {} {}", shell_quote(path.parent_path().string()),
                            shell_quote(path.string()), arguments);
}

ServerProgram examine_server(const fs::path& path, const SensorInfo& cards,
                             const EnvironmentVariables& environment, double timeout_s,
                             const Env& env) {
  ServerProgram program{.path = fs::absolute(path), .build = conda_build_number(path)};
  const auto output_for = [&](const char* flag) {
    Command command = Command::shell(program.shell_line(flag, env));
    command.environment = environment;
    ChildProcess process(command, env);
    process.close_input();
    std::string output;
    const Stopwatch watch(env.clock());
    while (watch.seconds() < timeout_s) {
      const auto line = process.read_line(timeout_s - watch.seconds());
      if (!line) break;
      output += line->substr(0, 400) + "\n";
    }
    if (process.exit_code() != 0) program.fault = process.describe_exit() + process.last_words();
    return output;
  };
  program.devices =
      choose_devices(listed_gpus(output_for("--list-devices")), cards, environment, env);
  if (!program.fault) program.help = output_for("--help");
  return program;
}

}  // namespace ecocompute
