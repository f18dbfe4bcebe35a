#include "engine/server/ollama_engine.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "engine/foreign_json.hpp"
#include "engine/server/ollama.hpp"
#include "engine/server/ollama_tags.hpp"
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

std::optional<std::string> OllamaEngine::tag_of(const Arm& arm, const Json& installed) const {
  if (!arm.served_model) return find_ollama_tag(installed, plan().model, arm.precision);
  return find_string(OllamaApi::entry_of(installed, *arm.served_model), "name");
}

void OllamaEngine::name_missing_tags(const Json& installed) const {
  std::vector<std::string> labels, pulls;
  for (const Arm& arm : plan().arms) {
    if (tag_of(arm, installed)) continue;
    labels.push_back(arm.label);
    const std::string tag =
        arm.served_model ? *arm.served_model : tag_to_pull(installed, plan().model, arm.precision);
    pulls.push_back("ollama pull " + shell_quote(tag));
  }
  const std::vector<std::string> others = installed_tags_of(installed, plan().model);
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
    throw usage_error("an Ollama that --arm-start runs cannot be asked for its tags beforehand",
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
  const auto tag = tag_of(arm, installed);
  if (!tag) name_missing_tags(installed);
  const Json entry = OllamaApi::entry_of(installed, *tag);
  if (const auto objection = ollama.objection_to(entry, arm.precision)) {
    throw invalid_input(*objection, "Give the arm another tag: --arm PRECISION=TAG.");
  }
  env().note(fmt::format("{} is {}.", arm.label, *tag));
  models_[arm.label] = *tag;
  return {.model = *tag,
          .file_bytes = count_at<std::int64_t>(entry, "size"),
          .sha256 = find_string(entry, "digest"),
          .model_format = replace_all("gguf-" + lower(arm.precision), "-fp", "-f")};
}

std::unique_ptr<Runner> OllamaEngine::start(const Arm& arm, const PreparedArm& prepared) {
  Arm tagged = arm;
  tagged.served_model = prepared.model;
  return ServerEngine::start(tagged, prepared);
}

}  // namespace ecocompute
