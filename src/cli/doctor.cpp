#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/env.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/console.hpp"
#include "cli/subcommand.hpp"
#include "measure/diagnosis.hpp"

namespace ecocompute {
namespace {

Json components_json(const std::vector<Component>& components) {
  Json list = Json::array();
  for (const Component& component : components) {
    list.push_back({{"name", component.name},
                    {"available", component.available},
                    {"detail", component.detail},
                    {"remedy", text_or_null(component.remedy)},
                    {"versions", component.versions}});
  }
  return list;
}

Json card_json(const ExaminedCard& card) {
  const Checkup checkup = card.checkup.value_or(Checkup{});
  return {{"uuid", card.device.uuid},
          {"name", card.device.name},
          {"arch", card.device.arch},
          {"memory_bytes", card.device.memory_bytes},
          {"power_limit_w", card.device.power_limit_w},
          {"sensor", card.checkup ? Json(card.sensor) : Json()},
          {"problem", card.problem},
          {"refresh_period_s", checkup.refresh_period_s},
          {"power_call_s", checkup.power_call_s},
          {"counter_call_s", checkup.counter_call_s},
          {"utilization_percent", checkup.utilization_percent},
          {"watts", checkup.watts},
          {"idle_watts", checkup.idle() ? checkup.watts : std::nullopt},
          {"counter_watts", checkup.counter_watts},
          {"counter_watts_while_polling", checkup.counter_watts_while_polling},
          {"counter_agrees", checkup.counter_agrees}};
}

Json diagnosis_json(const Diagnosis& diagnosis) {
  Json cards = Json::array();
  for (const ExaminedCard& card : diagnosis.cards) cards.push_back(card_json(card));
  return {{"version", kVersion},
          {"sensors", components_json(diagnosis.sensors)},
          {"cards", cards},
          {"engines", components_json(diagnosis.engines)},
          {"libexec", libexec_folder().string()}};
}

std::string components_text(const std::vector<Component>& components) {
  std::string text;
  for (const Component& component : components) {
    std::vector<std::string> facts{component.detail};
    for (const auto& [name, version] : component.versions) facts.push_back(name + " " + version);
    text += fmt::format("  {:<13} {:<8} {}\n", component.name,
                        component.available ? "ok" : "missing", fmt::join(facts, "; "));
    if (!component.remedy.empty()) text += fmt::format("{:25}{}\n", "", component.remedy);
  }
  return text;
}

std::string quantity(std::optional<double> value, double scale, int decimals, const char* unit) {
  return value ? fmt::format("{:.{}f} {}", *value * scale, decimals, unit) : "unknown";
}

std::string checkup_text(const Checkup& checkup) {
  std::string agreement;
  if (checkup.counter_agrees) {
    agreement = *checkup.counter_agrees
                    ? ": agrees with power"
                    : ": DISAGREES with power; trust --sensor nvml, the default";
  }
  return fmt::format(
      "    refresh period  {}\n    call cost       power {}, counter {}\n    {:<15} {}\n"
      "    counter         {}, and {} while polled{}\n",
      quantity(checkup.refresh_period_s, 1e3, 0, "ms"),
      quantity(checkup.power_call_s, 1e3, 2, "ms"), quantity(checkup.counter_call_s, 1e3, 2, "ms"),
      checkup.idle() ? "idle power" : "power (busy)", quantity(checkup.watts, 1, 1, "W"),
      quantity(checkup.counter_watts, 1, 1, "W"),
      quantity(checkup.counter_watts_while_polling, 1, 1, "W"), agreement);
}

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string cards = diagnosis.cards.empty() ? "  none\n" : "";
  for (const auto& [device, sensor, checkup, problem] : diagnosis.cards) {
    cards += fmt::format("  {} ({}), limit {}, {}\n", device.name, device.arch,
                         quantity(device.power_limit_w, 1, 0, "W"), device.uuid);
    cards += checkup ? checkup_text(*checkup) : "    not examined: " + problem.value_or("") + "\n";
  }
  return printable(fmt::format("ecocompute {}\n\nSensors\n{}\nCards\n{}\nEngines\n{}", kVersion,
                               components_text(diagnosis.sensors), cards,
                               components_text(diagnosis.engines)));
}

ExitCode run_doctor(const Arguments& arguments, const Env& env) {
  catch_interrupts(env.stop_token());
  const Diagnosis diagnosis = diagnose(env);
  env.clear_status();
  print(arguments.has("json") ? to_text(diagnosis_json(diagnosis)) : diagnosis_text(diagnosis));
  return ExitCode::done;
}

}  // namespace

Subcommand doctor_command() {
  return {.name = "doctor",
          .summary = "List sensors, cards and engines, what is missing and how to mend it",
          .flags = {json_flag()},
          .run = run_doctor};
}

}  // namespace ecocompute
