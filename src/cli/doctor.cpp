#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/env.hpp"
#include "base/json.hpp"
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

/// A plain answer leaves out what is missing and cannot be had, such as another maker's card.
void add_components(TerminalText& text, const char* heading,
                    const std::vector<Component>& components, bool verbose) {
  text.blank_line();
  text.paragraph(heading, Tone::strong);
  for (const Component& component : components) {
    if (!verbose && !component.available && component.remedy.empty()) continue;
    std::vector<std::string> facts{component.detail};
    for (const auto& [name, version] : component.versions) facts.push_back(name + " " + version);
    const std::string margin =
        fmt::format("  {:<12}  {:<7}  ", component.name, component.available ? "ok" : "missing");
    text.item(margin, fmt::to_string(fmt::join(facts, "; ")),
              component.available ? Tone::plain : Tone::caution);
    text.item(std::string(margin.size(), ' '), component.remedy);
  }
}

std::string quantity(std::optional<double> value, double scale, int decimals, const char* unit) {
  return value ? fmt::format("{:.{}f} {}", *value * scale, decimals, unit) : "unknown";
}

void add_card(TerminalText& text, const ExaminedCard& card, bool verbose) {
  const auto& [device, sensor, checkup, problem] = card;
  const auto watts = [](std::optional<double> value) { return quantity(value, 1, 1, "W"); };
  std::string line = fmt::format("{} ({}), limit {}", device.name, device.arch,
                                 quantity(device.power_limit_w, 1, 0, "W"));
  if (checkup && checkup->watts)
    line += fmt::format(", {} at {}", checkup->idle() ? "idle" : "busy", watts(checkup->watts));
  text.paragraph(line, Tone::plain, 2);
  if (!checkup) {
    text.paragraph("It was not examined: " + problem.value_or(""), Tone::caution, 4);
  } else if (checkup->counter_agrees == false) {
    text.paragraph(
        "Its energy counter DISAGREES with its power readings, so keep the default, --sensor nvml.",
        Tone::caution, 4);
  }
  if (!verbose) return;
  TerminalText::LabelledLines details{{"UUID", device.uuid}};
  if (checkup) {
    details.insert(
        details.end(),
        {{"new reading every", quantity(checkup->refresh_period_s, 1e3, 0, "ms")},
         {"a reading takes", fmt::format("{} for power, and {} for the counter",
                                         quantity(checkup->power_call_s, 1e3, 2, "ms"),
                                         quantity(checkup->counter_call_s, 1e3, 2, "ms"))},
         {"energy counter",
          fmt::format("{}, and {} while power is read{}", watts(checkup->counter_watts),
                      watts(checkup->counter_watts_while_polling),
                      checkup->counter_agrees == true ? "; that agrees with power" : "")}});
  }
  text.labelled(details, 4);
}

std::string diagnosis_text(const Diagnosis& diagnosis, bool verbose, const Terminal& terminal) {
  TerminalText text(terminal);
  text.paragraph(fmt::format("ecocompute {}", kVersion));
  add_components(text, "Energy sensors", diagnosis.sensors, verbose);
  if (!diagnosis.cards.empty()) {
    text.blank_line();
    text.paragraph("Cards", Tone::strong);
  }
  for (const ExaminedCard& card : diagnosis.cards) add_card(text, card, verbose);
  add_components(text, "Engines", diagnosis.engines, verbose);
  text.blank_line();
  if (std::ranges::any_of(diagnosis.sensors, &Component::available)) {
    text.paragraph("This machine has an energy sensor. To try it, run `ecocompute measure`.",
                   Tone::good);
  } else {
    text.paragraph(
        "This machine has no energy sensor. `ecocompute measure` still gives speed and quality, "
        "and "
        "`ecocompute advise` predicts energy.",
        Tone::strong);
  }
  return text.text();
}

ExitCode run_doctor(const Arguments& arguments, const Env& env) {
  catch_interrupts(env.stop_token());
  const Diagnosis diagnosis = diagnose(env);
  print(arguments.has("json")
            ? to_text(diagnosis_json(diagnosis))
            : diagnosis_text(diagnosis, arguments.has("verbose"), output_terminal(env)));
  return ExitCode::done;
}

}  // namespace

Subcommand doctor_command() {
  return {.name = "doctor",
          .summary = "Check which sensors, cards and engines this machine has",
          .flags = {verbose_flag(), json_flag()},
          .run = run_doctor};
}

}  // namespace ecocompute
