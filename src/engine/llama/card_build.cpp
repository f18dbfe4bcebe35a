#include "engine/llama/card_build.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "engine/conda_environment.hpp"

namespace ecocompute {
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

CondaEnvironment environment_for(const CardBuild& build, const Env& env) {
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
  const CondaEnvironment environment = environment_for(*this, env);
  if (!environment.is_installed()) return std::nullopt;
  return environment.folder / "bin/llama-server";
}

fs::path CardBuild::install_server(const Env& env) const {
  environment_for(*this, env).install(env);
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
