#include "engine/transformers/stack_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/csv/csv_table.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "embedded/published_sessions.hpp"
#include "model/stack.hpp"

namespace ecocompute {
namespace {

constexpr const char* kNewestStackId = "torch2.14.0-cu13.0-tf4.57.6-bnb0.50.2";
constexpr const char* kNewestTorchaoId = "torch2.14.0-cu13.0-torchao0.18.0";
/// PyPI has one CUDA build of each torch. These are for CUDA 12.8, which runs from Volta on, and
/// for 12.4, which runs from Maxwell to Hopper.
constexpr const char* kCuda12Torch = "2.10.0";
constexpr const char* kCuda12Torchao = "0.16.0";
constexpr const char* kOldCardsTorch = "2.6.0";
constexpr int kFirstCuda12Driver = 525;
constexpr int kFirstCuda13Driver = 580;

/// "2.5.1+cu121" is "2.5.1".
std::string without_build_suffix(const std::string& version) {
  return version.substr(0, version.find('+'));
}

bool is_older_than(const std::string& version, const std::vector<double>& release) {
  std::vector<double> parts;
  for (const auto& part : split(version, '.')) parts.push_back(parse_number(part).value_or(0));
  return parts < release;
}

/// The published stacks that name a torch version. The others were not published in full, or belong
/// to other engines.
std::map<std::string, WantedStack> installable_stacks() {
  const std::vector<std::string> packages{"torch", "transformers", "bitsandbytes", "torchao"};
  std::vector<CsvColumn> columns{{.name = "stack_id"}, {.name = "cuda"}};
  for (const auto& package : packages) columns.push_back({.name = package});
  const CsvTable sessions(embedded::published_sessions(), "the published sessions", columns);
  std::map<std::string, WantedStack> stacks;
  for (const auto& row : sessions.rows()) {
    const std::string id = row.text("stack_id").value_or("");
    if (!id.starts_with("torch")) continue;
    WantedStack& stack = stacks[id];
    stack.cuda = row.text("cuda");
    for (const auto& package : packages) {
      if (const auto version = row.text(package))
        stack.versions[package] = without_build_suffix(*version);
    }
  }
  return stacks;
}

/// Two studies published one half each of this environment.
WantedStack newest_stack() {
  WantedStack stack = published_stack(kNewestStackId);
  stack.versions.merge(published_stack(kNewestTorchaoId).versions);
  return stack;
}

bool has_architecture(const SensorInfo& sensor, std::string_view arch) {
  return std::ranges::find(sensor.devices, arch, &Device::arch) != sensor.devices.end();
}

bool is_arm() {
  utsname system{};
  ::uname(&system);
  return std::string_view(system.machine) == "aarch64";
}

/// No study published accelerate's version; this is the one of transformers' time.
std::string accelerate_version(const std::string& transformers) {
  if (is_older_than(transformers, {4, 40})) return "0.25.0";
  if (is_older_than(transformers, {4, 57})) return "1.1.1";
  return reference_pins().at("accelerate");
}

}  // namespace

WantedStack default_stack(const SensorInfo& sensor) {
  WantedStack stack = newest_stack();
  if (!sensor.is_nvml()) return stack;
  if (has_architecture(sensor, "maxwell") || has_architecture(sensor, "pascal")) {
    stack.versions["torch"] = kOldCardsTorch;
    stack.versions.erase("torchao");
  } else if (has_architecture(sensor, "volta") ||
             (sensor.driver && is_older_than(*sensor.driver, {kFirstCuda13Driver}))) {
    stack.versions["torch"] = kCuda12Torch;
    stack.versions["torchao"] = kCuda12Torchao;
  }
  stack.cuda.reset();
  return stack;
}

std::optional<Error> torch_incompatibility(const WantedStack& stack, const SensorInfo& cards) {
  if (!cards.meters_gpu()) return std::nullopt;
  const std::string& torch = stack.versions.at("torch");
  const auto mismatch = [&](const std::string& why, const std::string& remedy) {
    return measurement_failed(fmt::format("PyPI's wheel of torch {} cannot use {}: {}", torch,
                                          cards.devices.at(0).name, why),
                              remedy);
  };
  if (!cards.is_nvml()) {
    return mismatch("it is built for CUDA, and this is an AMD card",
                    "Give --python an environment with a ROCm build of torch, and transformers.");
  }
  // From 2.11 on PyPI's torch is for CUDA 13, and only from then on is its Arm wheel for a card.
  const bool cuda_13 = !is_older_than(torch, {2, 11});
  const std::string driver = cards.driver.value_or("unknown");
  const std::string own = "give --python an environment with a torch built for this machine.";
  if (is_arm() && !cuda_13) {
    return mismatch(
        fmt::format(
            "on Arm no wheel has CUDA before torch 2.11, which needs driver {} (this is {})",
            kFirstCuda13Driver, driver),
        "Use such a driver without --stack, or " + own);
  }
  const int least = cuda_13 ? kFirstCuda13Driver : kFirstCuda12Driver;
  if (cards.driver && is_older_than(driver, {static_cast<double>(least)})) {
    return mismatch(fmt::format("it needs driver {}, and this is {}", least, driver),
                    "Update the driver, or " + own);
  }
  if (has_architecture(cards, "kepler")) {
    return mismatch("no wheel has code for Kepler", "Use a newer card, or " + own);
  }
  return std::nullopt;
}

WantedStack submission_stack() {
  WantedStack stack{.versions = reference_pins()};
  stack.versions["torch"] = kOldCardsTorch;
  return stack;
}

WantedStack published_stack(const std::string& id) {
  const auto stacks = installable_stacks();
  if (const auto found = stacks.find(lower(trim(id))); found != stacks.end()) return found->second;
  std::vector<std::string> ids;
  ids.reserve(stacks.size());
  for (const auto& [known, stack] : stacks) ids.push_back(known);
  throw usage_error(
      lower(id).starts_with("unresolved-")
          ? fmt::format("the versions of '{}' were never published in full", printable(id))
          : fmt::format("'{}' is not a published stack of the transformers engine", printable(id)),
      fmt::format("These can be installed: {}.", fmt::join(ids, ", ")));
}

PythonNeeds python_needs(const WantedStack& stack) {
  auto versions = stack.versions;
  // Completing it lets both halves of the newest stack share one environment with the default.
  if (auto newest = newest_stack().versions; newest.at("torch") == versions.at("torch")) {
    versions.merge(newest);
  }
  versions.emplace("accelerate", accelerate_version(versions.at("transformers")));
  versions.emplace("sentencepiece", reference_pins().at("sentencepiece"));

  PythonNeeds needs{.name = "transformers", .requirements = {"protobuf"}};
  for (const auto& [package, version] : versions) {
    needs.requirements.push_back(fmt::format("{}=={}", package, version));
  }
  if (is_older_than(versions.at("torch"), {2, 2})) {
    // That torch predates Python 3.12 and NumPy 2, and its bitsandbytes forgets to ask for SciPy.
    needs.python_version = "3.11";
    needs.requirements.insert(needs.requirements.end(), {"numpy<2", "scipy"});
  }
  return needs;
}

std::vector<std::string> unmet_versions(const WantedStack& wanted, const WantedStack& found) {
  std::vector<std::string> unmet;
  for (const auto& [package, version] : wanted.versions) {
    const auto have = found.versions.find(package);
    const std::string release =
        have == found.versions.end() ? "none" : without_build_suffix(have->second);
    if (release != version)
      unmet.push_back(fmt::format("{} {} (have {})", package, version, release));
  }
  if (wanted.cuda && wanted.cuda != found.cuda) {
    unmet.push_back(fmt::format("torch built for CUDA {} (have {})", *wanted.cuda,
                                found.cuda.value_or("none")));
  }
  return unmet;
}

}  // namespace ecocompute
