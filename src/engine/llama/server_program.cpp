#include "engine/llama/server_program.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <regex>

#include "base/process/child_process.hpp"
#include "base/text.hpp"
#include "engine/installers.hpp"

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
    if (process.exit_code() != 0) program.fault = process.describe_exit() + process.log_tail();
    return output;
  };
  program.devices =
      choose_devices(listed_gpus(output_for("--list-devices")), cards, environment, env);
  if (!program.fault) program.help = output_for("--help");
  return program;
}

namespace {

/// A container may show the card to NVML and still lack the CUDA driver's library.
bool has_cuda_driver() { return ::dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

/// Whether the Vulkan loader will find a driver's manifest.
bool has_vulkan_driver(const Env& env) {
  std::error_code absent;
  for (const char* variable : {"VK_DRIVER_FILES", "VK_ICD_FILENAMES"}) {
    if (const auto files = env.variable(variable)) {
      return std::ranges::any_of(split(*files, ':'),
                                 [&](const std::string& file) { return fs::exists(file, absent); });
    }
  }
  return std::ranges::any_of(std::array{"/etc", "/usr/share", "/usr/local/share"}, [&](auto root) {
    return fs::directory_iterator(fs::path(root) / "vulkan/icd.d", absent) !=
           fs::directory_iterator();
  });
}

/// The same choice as ./run makes before there is a binary; scripts/llama-cpp.sh has the reasons.
std::optional<CardBuild> cuda_build(const SensorInfo& cards) {
  const std::string version = cards.driver.value_or("");
  const double driver = parse_number(version.substr(0, version.find('.'))).value_or(0);
  const auto has_card = [&](std::initializer_list<std::string_view> architectures) {
    return std::ranges::any_of(cards.devices, [&](const Device& card) {
      return std::ranges::count(architectures, card.arch) > 0;
    });
  };
  if (driver < 525 || has_card({"kepler"}) || !has_cuda_driver()) return std::nullopt;
  const bool is_rtx_50 = has_card({"blackwell"}) && contains(cards.devices.at(0).name, "RTX");
  if (!has_card({"maxwell", "pascal", "volta", "turing"}) && (driver >= 575 || is_rtx_50)) {
    return CardBuild{
        "cuda", "12.9", {"llama.cpp>=7881[build=cuda12*]", "llama.cpp=7880=cuda129*"}, 720e6};
  }
  return CardBuild{
      "cuda", "12.6", {"llama.cpp>=11266[build=cuda12*]", "llama.cpp=6800=cuda126*"}, 500e6};
}

CondaEnvironment build_environment(const CardBuild& build, const Env& env) {
  CondaEnvironment environment{
      .folder = fs::absolute(env.cache_folder()) / "llama.cpp" / (build.backend + build.cuda),
      .what = "llama-server for " + (build.cuda.empty() ? "Vulkan" : "CUDA " + build.cuda),
      .download_bytes = build.download_bytes,
      .alternative =
          "Or put a llama-server that can use the card on PATH, or measure the CPU with --sensor "
          "rapl."};
  for (const std::string& package : build.packages) environment.choices.push_back({package});
  if (!build.cuda.empty()) environment.variables["CONDA_OVERRIDE_CUDA"] = "12.9";
  return environment;
}

}  // namespace

std::optional<fs::path> CardBuild::installed_server(const Env& env) const {
  const CondaEnvironment environment = build_environment(*this, env);
  if (!environment.is_installed()) return std::nullopt;
  return environment.folder / "bin/llama-server";
}

fs::path CardBuild::install_server(const Env& env) const {
  build_environment(*this, env).install(env);
  return installed_server(env).value();
}

std::optional<CardBuild> build_for_cards(const SensorInfo& cards, const Env& env) {
  if (!cards.meters_gpu()) return std::nullopt;
  if (auto cuda = cards.is_nvml() ? cuda_build(cards) : std::nullopt) return cuda;
  if (!has_vulkan_driver(env)) return std::nullopt;
  // conda-forge's build for the CPU has the Vulkan backend too.
  return CardBuild{"vulkan", "", {"llama.cpp=9222=cpu*"}, 200e6};
}

}  // namespace ecocompute
