#include "advice/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "advice/model_notes.hpp"
#include "advice/physics_answer.hpp"
#include "evidence/quality_loss.hpp"

namespace ecocompute {
namespace {

/// More cards can be added to a machine, but a unified memory only comes in its sizes.
std::string what_would_hold_it(const Advice& advice) {
  const Question& question = advice.question;
  if (question.card.has_unified_memory()) {
    Question larger = question;
    for (const double size : sizes_sold(question.card)) {
      larger.card = with_memory(question.card, size);
      if (larger.memory_at(question.precision).fits == true)
        return fmt::format("It does not fit this machine, but would fit one with {:g} GB.", size);
    }
    return "It does not fit this machine, at any size that it is sold with.";
  }
  const double needed = advice.memory.needs_gb() - advice.memory.runtime_gb;
  const double room =
      capacity_gb(question.card).value() - (advice.memory.runtime_gb / question.cards);
  Question with_more_ram = question;
  with_more_ram.host_memory.gb = HUGE_VAL;
  const double on_host_gb = with_more_ram.memory_at(question.precision).offloaded_gb;
  const std::string or_ram =
      on_host_gb > 0 ? fmt::format(", or {:.0f} GB of RAM to offload to ({})",
                                   std::ceil(on_host_gb), question.spell_setting("ram-gb"))
                     : "";
  return fmt::format("It does not fit {}. It needs at least {:.0f} such cards ({}){}.",
                     question.cards == 1 ? "this card" : "these cards",
                     std::ceil(needed / std::max(0.1, room)), question.spell_setting("cards"),
                     or_ram);
}

}  // namespace

void add_warnings(Advice& advice) {
  const Question& question = advice.question;
  if (is_fixed_in_mxfp4(question, question.engine)) {
    advice.notes.emplace_back(
        "All of this model's GGUF files keep its experts in MXFP4, and so they differ little.");
    advice.notes.push_back(background_note(
        "FP16 here means that the experts have 16 bits too, unlike in its published F16 file."));
  }
  add_model_notes(advice);
  if (question.precision.ruins_quality()) {
    advice.notes.push_back(essential_note(fmt::format(
        "Warning: {} ruins most models{}.", question.precision,
        advice.typical_quality_loss ? ": " + quality_loss_text(*advice.typical_quality_loss)
                                    : "")));
  }
  if (advice.memory.offloaded_gb > 0 && !advice.cannot_run) {
    const HostMemory& host = question.host_memory;
    advice.notes.push_back(essential_note(
        fmt::format("The energy is the card's alone, without the CPU's work on the offloaded part. "
                    "The speed assumes {:g} GB of RAM at {:g} GB/s ({}, {}).",
                    host.gb, host.gb_s, question.spell_setting("ram-gb"),
                    question.spell_setting("ram-gb-s")),
        fmt::format(
            "The energy is the card's alone. The speed assumes {:g} GB of RAM at {:g} GB/s.",
            host.gb, host.gb_s)));
  }
  if (advice.was_seen_to_run() || advice.basis == Basis::none) return;
  if (question.engine == kOllama && question.batch_size > 1)
    advice.notes.push_back(
        essential_note("Ollama runs a batch only if OLLAMA_NUM_PARALLEL is that large."));
  if (!question.card.name.empty() && !question.card.memory_gb) {
    advice.notes.push_back(
        essential_note("This card's memory is unknown, so the model may not fit it."));
  } else if (!advice.memory.runs()) {
    advice.notes.push_back(what_would_hold_it(advice));
  }
}

}  // namespace ecocompute
