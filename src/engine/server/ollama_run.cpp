#include "engine/server/ollama_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/claims.hpp"
#include "engine/foreign_json.hpp"
#include "engine/server/ollama_tags.hpp"
#include "io/secrets.hpp"

namespace ecocompute {
namespace {

void check_installed(OllamaApi& ollama, const ServerRun& run, const Json& entry,
                     LoadedModel& loaded) {
  const std::string tag = find_string(entry, "name").value_or("");
  if (const auto objection = ollama.objection_to(entry, run.arm.precision)) {
    throw measurement_failed(one_line(*objection), "Check that each arm has its own model.");
  }
  if (const auto weights = ollama.weights_of(tag)) record_weights(*weights, loaded);
  loaded.weight_bytes = count_at<std::int64_t>(entry, "size");
  loaded.settings["digest"] = find_string(entry, "digest").value_or("unknown");
  if (run.digest && run.digest != loaded.settings["digest"]) {
    throw measurement_failed(tag + " has changed since the session began",
                             "Pull nothing meanwhile.");
  }
}

/// Unloads this session's models. Any others may be in use by someone else, and are left alone.
void clear_memory(OllamaApi& ollama, const ServerRun& run, const std::string& model) {
  for (const Json& entry : ollama.in_memory()) {
    const std::string tag = find_string(entry, "name").value_or("");
    const auto is_it = [&](const std::string& ours) { return same_ollama_tag(ours, tag); };
    if (is_it(model) || std::ranges::any_of(run.models, is_it)) ollama.unload(tag);
  }
}

void record_placement(const Json& entry, const ServerRun& run, LoadedModel& loaded) {
  const double on_card = find_number(entry, "size_vram").value_or(0);
  const double share = on_card / std::max(1.0, find_number(entry, "size").value_or(0));
  const long percent = share >= 1 ? 100 : std::min(99L, std::lround(100 * share));
  loaded.devices = {on_card > 0 ? "GPU" : "CPU"};
  loaded.settings["placement"] = fmt::format("{}% GPU", percent);
  if (share >= 1 || (on_card == 0 && !run.meters_card)) return;
  loaded.doubt = fmt::format("Ollama put only {}% of {} on the card, and the rest ran on the CPU",
                             percent, run.arm.label);
  loaded.warnings.push_back(
      *loaded.doubt + ". Choose arms that fit, such as --baseline Q8_0, or a shorter context.");
}

}  // namespace

std::optional<int> load_into_ollama(OllamaApi& ollama, const ServerRun& run, const Json& request,
                                    LoadedModel& loaded) {
  const std::string model = request.at("model");
  const Json installed = OllamaApi::entry_of(ollama.installed(), model);
  if (!installed.is_null()) check_installed(ollama, run, installed, loaded);
  clear_memory(ollama, run, model);
  // A proxy may pass on OpenAI's routes alone. If the model is missing, the first request says so.
  if (const auto complaint = ollama.load(request); complaint && !installed.is_null()) {
    throw measurement_failed(fmt::format("Ollama cannot load {}: {}", model,
                                         one_line(without_secrets(*complaint).substr(0, 600))),
                             "See its log.");
  }
  const Json in_memory = ollama.in_memory();
  for (const Json& entry : in_memory) {
    const std::string tag = find_string(entry, "name").value_or("");
    if (same_ollama_tag(tag, model)) continue;
    loaded.warnings.push_back(fmt::format(
        "Ollama also holds {}, which takes memory and may be in use. `ollama stop {}` frees it.",
        tag, shell_quote(tag)));
  }
  const Json own = OllamaApi::entry_of(in_memory, model);
  std::vector<std::string> unchecked;
  if (installed.is_null()) unchecked.emplace_back("precision");
  if (!loaded.params_b) unchecked.emplace_back("size");
  own.contains("size") ? record_placement(own, run, loaded) : unchecked.push_back("placement");
  record_unchecked(run.arm, unchecked, loaded);
  const int context = count_at<int>(own, "context_length").value_or(0);
  if (context == 0) return std::nullopt;
  loaded.settings["context_length"] = std::to_string(context);
  return context;
}

}  // namespace ecocompute
