#include "cli/asking.hpp"

#include "evidence/evidence.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/nvml_sensor.hpp"

namespace ecocompute {
namespace {

std::optional<Device> first_local_card() {
  std::vector<Device> cards = visible_nvidia_cards();
  if (cards.empty()) cards = amd_cards();
  return cards.empty() ? std::nullopt : std::optional(cards[0]);
}

}  // namespace

Flag evidence_flag() {
  return {"evidence", "DIR", "Use only the tables in DIR, in place of the bundled ones and yours"};
}

Advisor advisor_from(const Arguments& arguments) {
  return Advisor::from(gather_evidence(arguments.text("evidence")));
}

LocalMachine local_machine() { return {.card = first_local_card, .read_folders = true}; }

Question local_question(const Arguments& arguments, const Advisor& advisor) {
  return question_from(arguments, advisor, local_machine());
}

}  // namespace ecocompute
