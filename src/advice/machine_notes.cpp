#include "advice/machine_notes.hpp"

#include <fmt/format.h>

#include <string>
#include <vector>

#include "base/text.hpp"

namespace ecocompute {
namespace {

void note_assumed_memory(Advice& advice) {
  const Question& question = advice.question;
  const Card& card = question.card;
  if (!card.memory_is_assumed) return;
  std::vector<std::string> others;
  for (const double size : sizes_sold(card)) {
    if (size != card.memory_gb) others.push_back(fmt::format("{:g}", size));
  }
  if (others.empty()) return;
  const std::string setting = question.spell_setting("memory-gb");
  advice.notes.push_back(essential_note(
      fmt::format("This is for the {} with {:g} GB. If yours has {} GB, give {}.", card.chip,
                  *card.memory_gb, joined_with_or(others), setting),
      fmt::format("This assumes {:g} GB of memory. If yours has another size, give {}.",
                  *card.memory_gb, setting)));
}

void note_shared_memory(Advice& advice) {
  const Card& card = advice.question.card;
  if (!card.has_unified_memory() || !card.memory_gb || advice.memory.fits != false) return;
  advice.notes.push_back(fmt::format(
      "The GPU shares its {:g} GB with the system, and is assumed to get {:.0f}% of that.",
      *card.memory_gb, 100 * card.gpu_memory_share()));
}

}  // namespace

void add_machine_notes(Advice& advice) {
  if (advice.cannot_run) return;
  const Question& question = advice.question;
  const Card& card = question.card;
  note_assumed_memory(advice);
  note_shared_memory(advice);
  if (card.watts_cover_package && advice.quantized.joules_per_token && advice.runs()) {
    advice.notes.push_back(essential_note(
        "The energy is the whole chip's, CPU included, unlike that of a graphics card."));
  }
  if (card.bandwidth_gb_s && !card.rated_watts) {
    advice.notes.push_back(essential_note(
        fmt::format("Only this device's bandwidth of {:g} GB/s is known, so its speeds are rough.",
                    *card.bandwidth_gb_s)));
  }
  if (question.engine == kVllm && card.arch == "volta" && question.stack.empty())
    advice.notes.push_back(essential_note("This card needs a release of vLLM from before 0.20."));
}

}  // namespace ecocompute
