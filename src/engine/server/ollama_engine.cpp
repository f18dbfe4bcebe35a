#include "engine/server/ollama_engine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/privacy/secrets.hpp"
#include "base/text.hpp"
#include "engine/foreign_json.hpp"
#include "engine/precision_check.hpp"
#include "engine/server/ollama_api.hpp"
#include "engine/server/server_runner.hpp"

namespace ecocompute {

EngineDescription OllamaEngine::describe() {
  // Ollama tells where a model sits only once it is loaded, and each run checks that.
  return cards().present() ? EngineDescription{} : EngineDescription{.backend = "cpu"};
}

std::string OllamaEngine::default_model() {
  if (const auto& tag = plan().baseline().served_model) return *tag;
  throw usage_error("--engine ollama needs a model",
                    "Name one as `ollama list` does, such as --model qwen2.5:3b.");
}

std::optional<std::string> OllamaEngine::find_tag(const Arm& arm, const Json& installed) const {
  if (!arm.served_model) return find_ollama_tag(installed, plan().model, arm.precision);
  return find_string(OllamaApi::find_entry(installed, *arm.served_model), "name");
}

void OllamaEngine::name_missing_tags(const Json& installed) const {
  std::vector<std::string> labels, pulls;
  for (const Arm& arm : plan().arms) {
    if (find_tag(arm, installed)) continue;
    labels.push_back(arm.label);
    const std::string tag =
        arm.served_model ? *arm.served_model : tag_to_pull(installed, plan().model, arm.precision);
    pulls.push_back("ollama pull " + shell_quote(tag));
  }
  const std::vector<std::string> others = list_installed_tags(installed, plan().model);
  throw unreadable_input(
      fmt::format("Ollama has no tag of {} for {}{}{}", plan().model, fmt::join(labels, ", "),
                  others.empty() ? "" : "; it has ", fmt::join(others, ", ")),
      fmt::format(
          "Run `{}`. If the model's page names a tag otherwise, pull that and give it as "
          "--arm PRECISION=TAG.{}",
          fmt::join(pulls, " && "),
          labels.front() == baseline().label ? " --baseline chooses another baseline." : ""));
}

PreparedArm OllamaEngine::prepare(const Arm& arm) {
  ServerEngine::prepare(arm);
  require_local_model(arm.served_model.value_or(plan().model));
  if (arm.start_command) {
    if (arm.served_model) return {.model = *arm.served_model};
    throw usage_error(
        "Ollama's tags cannot be looked up, because --arm-start starts it only when a run begins",
        fmt::format("Name the tag with --arm-model {}=TAG.", arm.label));
  }
  const ServerAddress address = ServerAddress::parse(arm.value.value());
  ServerClient client(address, server_api_key(env()), [] {}, env());
  OllamaApi ollama(client, plan().timeout, env());
  const Json installed = ollama.installed();
  if (installed.is_null()) {
    throw measurement_failed(
        "no Ollama answers at " + address.root,
        "Start it with `ollama serve`, or set OLLAMA_HOST to where it listens.");
  }
  const auto tag = find_tag(arm, installed);
  if (!tag) name_missing_tags(installed);
  const Json entry = OllamaApi::find_entry(installed, *tag);
  if (const auto objection = ollama.why_not_measurable(entry, arm.precision)) {
    throw invalid_input(*objection, "Name another tag for that format: --arm PRECISION=TAG.");
  }
  env().note(fmt::format("{} is {}.", arm.label, *tag));
  models_[arm.label] = *tag;
  return {.model = *tag,
          .file_bytes = count_at<std::int64_t>(entry, "size"),
          .sha256 = find_string(entry, "digest"),
          .model_format = gguf_model_format(arm.precision)};
}

std::unique_ptr<Runner> OllamaEngine::start(const Arm& arm, const PreparedArm& prepared) {
  Arm tagged = arm;
  tagged.served_model = prepared.model;
  return ServerEngine::start(tagged, prepared);
}

namespace {

void check_installed(OllamaApi& ollama, const ServerRun& run, const Json& entry,
                     LoadedModel& loaded) {
  const std::string tag = string_or_empty(entry, "name");
  if (const auto objection = ollama.why_not_measurable(entry, run.arm.precision)) {
    throw measurement_failed(one_line(*objection), "Check that each format has its own tag.");
  }
  if (const auto weights = ollama.fetch_weights(tag)) record_weights(*weights, loaded);
  loaded.weight_bytes = count_at<std::int64_t>(entry, "size");
  loaded.settings["digest"] = find_string(entry, "digest").value_or("unknown");
  if (run.digest && run.digest != loaded.settings["digest"]) {
    throw measurement_failed(tag + " has changed since the session began",
                             "Do not pull or create that tag while it is being measured.");
  }
}

/// Unloads this session's models. Any others may be in use by someone else, and are left alone.
void clear_memory(OllamaApi& ollama, const ServerRun& run, const std::string& model) {
  for (const Json& entry : ollama.in_memory()) {
    const std::string tag = string_or_empty(entry, "name");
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
      *loaded.doubt +
      ". Choose formats that fit in VRAM, such as --baseline Q8_0, or a shorter context.");
}

}  // namespace

std::optional<int> load_into_ollama(OllamaApi& ollama, const ServerRun& run, const Json& request,
                                    LoadedModel& loaded) {
  const std::string model = request.at("model");
  const Json installed = OllamaApi::find_entry(ollama.installed(), model);
  if (!installed.is_null()) check_installed(ollama, run, installed, loaded);
  clear_memory(ollama, run, model);
  // A proxy may pass on OpenAI's routes alone. If the model is missing, the first request says so.
  if (const auto complaint = ollama.load(request); complaint && !installed.is_null()) {
    throw measurement_failed(fmt::format("Ollama cannot load {}: {}", model,
                                         one_line(without_secrets(*complaint).substr(0, 600))),
                             "See Ollama's log for the cause.");
  }
  const Json in_memory = ollama.in_memory();
  for (const Json& entry : in_memory) {
    const std::string tag = string_or_empty(entry, "name");
    if (same_ollama_tag(tag, model)) continue;
    loaded.warnings.push_back(fmt::format(
        "Ollama also holds {}, which takes memory and may be in use. `ollama stop {}` frees it.",
        tag, shell_quote(tag)));
  }
  const Json own = OllamaApi::find_entry(in_memory, model);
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
