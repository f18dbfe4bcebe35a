#include "formats/redaction.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>

#include "base/error.hpp"
#include "base/excerpt.hpp"
#include "base/privacy/secret_search.hpp"
#include "base/privacy/secrets.hpp"
#include "base/privacy/sharing.hpp"
#include "base/setting_error.hpp"
#include "base/text.hpp"
#include "catalog/engine.hpp"
#include "formats/session_doubts.hpp"
#include "formats/session_file.hpp"
#include "model/plan_settings.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestReason = 500;

using TextEdit = std::function<std::string(const std::string&)>;

void edit_text(std::string& text, const TextEdit& edit) { text = edit(text); }
void edit_text(std::optional<std::string>& text, const TextEdit& edit) {
  if (text) text = edit(*text);
}

bool takes_command(const Setting& setting) { return setting.value_name == "CMD"; }

void edit_commands(Plan& plan, const TextEdit& edit) {
  for (const Setting& setting : plan_fields(plan)) {
    const auto* field = std::get_if<std::optional<std::string>*>(&setting.field);
    if (field != nullptr && takes_command(setting)) edit_text(**field, edit);
  }
  for (Arm& arm : plan.arms) {
    if (arm.value && contains(*arm.value, "{tokens}")) edit_text(arm.value, edit);
    edit_text(arm.start_command, edit);
    if (arm.option("worker_cmd")) edit_text(arm.options["worker_cmd"], edit);
  }
}

/// Where the command starts in a value of this flag, if it holds one.
std::optional<std::size_t> start_of_command(const std::string& flag, const std::string& value) {
  const std::size_t equals = value.find('=');
  const bool is_labelled =
      flag == "arm-start" || (flag == "arm" && contains(value, "{tokens}")) ||
      (flag == "arm-option" && contains(lower(value.substr(0, equals)), "cmd"));
  if (is_labelled) return equals + 1;
  const bool is_command = std::ranges::any_of(
      described_plan_settings(),
      [&](const Setting& setting) { return setting.name == flag && takes_command(setting); });
  return is_command ? std::optional<std::size_t>(0) : std::nullopt;
}

std::string checked_command_without_secrets(const std::string& command) {
  check_secrets_in(command);
  return with_secrets_as_variables(command);
}

void refuse_secret_in_name(const std::string& flag, const std::string& value) {
  if (value.find_first_of("@? ") == std::string::npos || find_secrets(value).empty()) return;
  throw setting_error(
      {"--{} is saved with the results, so a URL in it must not hold a password or a key", flag},
      "Put a server's key in OPENAI_API_KEY, and Hugging Face's in HF_TOKEN. A shell command may "
      "hold a key, and is recognized as a command by the {tokens} in it.");
}

void edit_stack(std::optional<Stack>& stack, const TextEdit& edit) {
  if (stack) edit_text(stack->build_info, edit);
}

/// Applies `edit` to every text that may quote a program's log or a server's reply.
void edit_remarks(Session& session, const TextEdit& edit) {
  for (std::string& warning : session.warnings) edit_text(warning, edit);
  edit_stack(session.stack, edit);
  for (ArmFacts& facts : session.arms) {
    edit_text(facts.quality_missing, edit);
    edit_text(facts.divergence_missing, edit);
    edit_stack(facts.stack, edit);
  }
  for (Run& run : session.runs) {
    edit_text(run.error, edit);
    edit_text(run.doubt, edit);
    if (!run.traffic) continue;
    std::map<std::string, std::int64_t> failures;
    for (const auto& [cause, count] : run.traffic->failures) failures[edit(cause)] += count;
    run.traffic->failures = std::move(failures);
  }
  for (Measurement& result : session.results) {
    edit_text(result.withheld, edit);
    if (result.serving) edit_text(result.serving.edit().doubt, edit);
  }
  for (Capacity& capacity : session.capacity) edit_text(capacity.doubt, edit);
}

}  // namespace

std::string setting_without_secrets(const std::string& flag, const std::string& value) {
  if (const auto start = start_of_command(flag, value))
    return value.substr(0, *start) + checked_command_without_secrets(value.substr(*start));
  if (flag == "model" || flag == "arm") refuse_secret_in_name(flag, value);
  return value;
}

std::string setting_ignoring_secrets(const std::string& flag, const std::string& value) {
  const auto start = start_of_command(flag, value);
  return start ? value.substr(0, *start) + with_secrets_ignored(value.substr(*start)) : value;
}

Plan plan_without_secrets(Plan plan) {
  edit_commands(plan, checked_command_without_secrets);
  refuse_secret_in_name("model", plan.model);
  for (const Arm& arm : plan.arms) {
    if (arm.value && !contains(*arm.value, "{tokens}")) refuse_secret_in_name("arm", *arm.value);
  }
  return plan;
}

Plan plan_ignoring_secrets(Plan plan) {
  edit_commands(plan, with_secrets_ignored);
  return plan;
}

void require_secrets_of_plan(Plan plan) {
  std::vector<std::string> commands;
  edit_commands(plan, [&](const std::string& command) { return commands.emplace_back(command); });
  require_secret_variables(commands);
}

std::string without_engines_words(const std::string& message) {
  const std::size_t end = message.find('\n');
  if (end == std::string::npos) return message;
  // Releases have introduced the quoted log with different words, which all begin alike.
  return message.substr(0, std::min(end, message.find("; its last "))) +
         ". The engine's own output may quote a prompt, so it is left out here.";
}

void remove_secrets(Session& session) {
  // The commands come first: their secrets are then known on sight in the rest.
  edit_commands(session.plan, with_secrets_as_variables);
  edit_remarks(session, without_secrets);
  if (session.plan.prompts) edit_remarks(session, without_engines_words);
  for (ArmFacts& facts : session.arms) {
    for (auto& [name, value] : facts.settings)
      value = is_secret(name, value) ? kHiddenSecret : without_secrets(value);
  }
}

void learn_secrets_of_session_above(const fs::path& report) {
  static std::mutex mutex;
  static std::set<fs::path> searched;
  const std::scoped_lock lock(mutex);
  fs::path folder = fs::weakly_canonical(fs::absolute(report));
  for (int level = 0; level < kDeepestReport; ++level) {
    folder = folder.parent_path();
    std::error_code absent;
    if (!searched.insert(folder).second || !fs::is_regular_file(folder / kSessionFileName, absent))
      continue;
    try {
      read_session(folder);
    } catch (const Error&) {
      return;  // The report stands alone.
    }
  }
}

Session shareable_session(Session session) {
  edit_remarks(session, shareable_text);
  edit_text(session.plan.model, shareable_model_name);
  for (Arm& arm : session.plan.arms) {
    if (arm_engine(session.plan, arm).loads_models()) edit_text(arm.value, shareable_model_name);
  }
  for (ArmFacts& facts : session.arms)
    facts.settings = shareable_document(facts.settings).get<std::map<std::string, std::string>>();
  return session;
}

Measurement shareable_result(Measurement result) {
  result.withheld = excerpt(shareable_text(result.withheld), kLongestReason);
  return result;
}

}  // namespace ecocompute
