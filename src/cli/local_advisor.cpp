#include "cli/local_advisor.hpp"

#include "base/error.hpp"
#include "evidence/evidence.hpp"
#include "sensor/amd_sensor.hpp"
#include "sensor/nvml_sensor.hpp"

namespace ecocompute {
namespace {

std::optional<Device> first_local_card(const Env& env) {
  std::vector<Device> cards = visible_nvidia_cards(env);
  if (cards.empty()) cards = amd_cards(env);
  return cards.empty() ? std::nullopt : std::optional(cards[0]);
}

}  // namespace

Setting evidence_flag() {
  return {"evidence", "DIR", "Use only the tables in DIR, in place of the bundled ones and yours"};
}

Advisor advisor_from(const Arguments& arguments, const Env& env) {
  const auto tables = arguments.text("evidence");
  return Advisor::from(tables ? gather_evidence(*tables) : with_bundled({}, env.store_path()));
}

std::string local_card_name(const Env& env) {
  try {
    return first_local_card(env).value_or(Device()).name;
  } catch (const Error&) {
    // A broken driver must not stop a command that has other cards to fall back on.
    return "";
  }
}

LocalMachine local_machine(const Env& env) {
  return {.card = [env] { return first_local_card(env); },
          .models = {.reads_paths = true, .env = env}};
}

}  // namespace ecocompute
