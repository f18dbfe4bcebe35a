#include "cli/help.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace ecocompute {
namespace {

constexpr const char* kWhatItIs =
    "ecocompute tells you whether quantizing a language model saves energy on your GPU, and what "
    "it costs in quality.";

/// A heading of the help, and the names that stand under it, in order.
struct HelpGroup {
  std::string_view heading;
  std::string_view names;
};

constexpr auto kCommandGroups = std::to_array<HelpGroup>({
    {"Choose without measuring", "advise optimize crossover"},
    {"Measure on this machine", "measure sweep doctor"},
    {"Guard a pipeline", "gate compare"},
    {"Publish results", "report validate cite convert recut"},
    {"Manage the evidence", "list import forget"},
    {"Connect other programs", "serve mcp energy_estimate run schema commands completions"},
});

constexpr auto kMeasureFlagGroups = std::to_array<HelpGroup>({
    {"What to compare", "model precision baseline engine arm arm-option params-b"},
    {"The workload",
     "tokens prompt-tokens batch-size context-length quick iterations warmup lengths "
     "prompt-lengths"},
    {"Quality", "prompts quality-text max-perplexity-increase max-kl-divergence no-quality"},
    {"Serving under load",
     "rate concurrency workload max-ttft-ms max-tpot-ms percentile duration arrivals slots"},
    {"Repeats", "repeats until-ci max-repeats seed thermal cooldown"},
    {"The energy sensor", "device host-watts sensor sensor-cmd sample-rate"},
    {"Engines and servers",
     "threads arm-start arm-model allow-remote worker-cmd python stack preset timeout"},
    {"Output", "out resume no-store verbose json"},
});

constexpr auto kQuestionFlagGroups = std::to_array<HelpGroup>({
    {"The model and its format", "model precision baseline params-b engine stack"},
    {"The hardware",
     "gpu cards arch memory-gb bandwidth-gb-s power-limit offload ram-gb ram-gb-s host-watts"},
    {"The workload", "context-length prompt-tokens tokens batch-size rate kv-cache"},
    {"Limits on quality", "max-perplexity-increase max-kl-divergence"},
    {"What to optimize", "objective max-latency-ms min-throughput max-vram-gb"},
    {"Sizing a fleet", "demand max-ttft-ms max-tpot-ms percentile card-hour-price pue"},
    {"Cost and carbon", "tokens-per-day price carbon"},
    {"Evidence and output", "evidence format verbose json"},
});

constexpr auto kMlcubeFlagGroups = std::to_array<HelpGroup>({
    {"What to measure", "parameters_file model model_name params_b precision gpu_arch dry_run"},
    {"The workload", "batch_size context_length tokens iterations warmup"},
    {"Quality", "quality_text quality_seq_len no_quality_probe"},
    {"The energy sensor", "sensor device sample_rate_hz thermal_mode cooldown"},
    {"The engine", "worker_cmd python stack timeout"},
    {"Output", "output_dir power_trace prefetch api_base share site json"},
});

std::span<const HelpGroup> flag_groups(const std::string& command) {
  if (command == "measure") return kMeasureFlagGroups;
  if (is_one_of(command, {"advise", "gate", "optimize"})) return kQuestionFlagGroups;
  if (is_one_of(command, {"energy_estimate", "run"})) return kMlcubeFlagGroups;
  return {};
}

struct HelpEntry {
  std::string name;
  std::string label;
  std::string text;
};

/// Entries that no group names come last, under `other_heading`.
void add_help_groups(TerminalText& text, std::vector<HelpEntry> entries,
                     std::span<const HelpGroup> groups, std::string_view other_heading,
                     std::size_t label_width) {
  const auto add_group = [&](std::string_view heading, const std::vector<HelpEntry>& members) {
    if (members.empty()) return;
    TerminalText::LabelledLines lines;
    for (const HelpEntry& entry : members)
      lines.emplace_back(fmt::format("{:{}}", entry.label, label_width), entry.text);
    text.blank_line();
    text.paragraph(fmt::format("{}:", heading), Tone::strong);
    text.labelled(lines);
  };
  for (const HelpGroup& group : groups) {
    std::vector<HelpEntry> members;
    for (const std::string& name : split(group.names, ' ')) {
      const auto found = std::ranges::find(entries, name, &HelpEntry::name);
      if (found == entries.end()) continue;
      members.push_back(std::move(*found));
      entries.erase(found);
    }
    add_group(group.heading, members);
  }
  add_group(other_heading, entries);
}

/// The width of the labels' column that all groups share, which a narrow terminal cannot afford.
std::size_t shared_label_width(std::size_t wanted, const Terminal& terminal) {
  return terminal.columns >= Terminal().columns ? wanted : 0;
}

HelpEntry flag_help_entry(const Setting& flag) {
  HelpEntry entry{flag.name, "--" + flag.name, flag.help};
  if (!flag.is_switch()) entry.label += " " + flag.value_name;
  const auto is_named = [&](const std::string& choice) { return contains(flag.help, choice); };
  if (!std::ranges::all_of(flag.choices, is_named)) {
    entry.text += fmt::format("{} One of: {}", flag.help.ends_with('.') ? "" : ".",
                              fmt::join(flag.choices, ", "));
  }
  return entry;
}

std::string usage_line(const Subcommand& command) {
  const Operands& operands = command.operands;
  std::string words = operands.name + (operands.most > 1 ? "..." : "");
  if (!words.empty() && operands.least == 0) words = "[" + words + "]";
  return fmt::format("Usage: ecocompute {}{}{}{}", command.name, words.empty() ? "" : " ", words,
                     command.flags.empty() ? "" : " [FLAGS]");
}

/// One paragraph of `Subcommand::examples`.
void add_help_paragraph(TerminalText& text, std::string_view paragraph) {
  std::string sentences;
  const auto flush = [&] {
    const std::string_view words = trim(sentences);
    text.paragraph(words, words.ends_with(':') ? Tone::strong : Tone::plain);
    sentences.clear();
  };
  text.blank_line();
  while (!paragraph.empty()) {
    const std::string_view line = take_until(paragraph, '\n');
    if (line.starts_with("  ")) {
      flush();
      text.command(trim(line));
    } else {
      sentences += fmt::format(" {}", line);
    }
  }
  flush();
}

}  // namespace

std::string welcome_text(const Terminal& terminal) {
  constexpr auto kJobs = std::to_array<std::pair<const char*, const char*>>({
      {"Ask which format to use. This needs no GPU, and answers at once:",
       "ecocompute advise --gpu 4090 --model Qwen3-14B"},
      {"Measure energy, speed and quality on this machine:",
       "ecocompute measure --precision Q4_0,Q8_0"},
      {"Choose what to serve, and on how many GPUs, for 20 requests a second:",
       "ecocompute optimize --demand 20 --gpu H100,A100 --model Qwen3-32B"},
      {"Guard a pipeline. This exits 0 only if quantizing is sure to save energy:",
       "ecocompute gate --gpu 4090 --model Llama-3.1-8B --precision Q4_0"},
  });
  TerminalText text(terminal);
  text.paragraph(kWhatItIs);
  for (const auto& [job, command] : kJobs) {
    text.blank_line();
    text.paragraph(job, Tone::strong);
    text.command(command);
  }
  text.blank_line();
  text.paragraph(
      "`ecocompute --help` lists all commands, such as those that publish a result. `ecocompute "
      "help COMMAND` explains one.");
  return text.text();
}

std::string commands_help(const std::vector<Subcommand>& commands, const Terminal& terminal) {
  std::vector<HelpEntry> entries;
  std::size_t longest = 0;
  for (const Subcommand& command : commands) {
    entries.push_back({command.name, command.name, command.summary});
    longest = std::max(longest, command.name.size());
  }
  TerminalText text(terminal);
  text.paragraph(kWhatItIs);
  text.blank_line();
  text.paragraph("Usage: ecocompute COMMAND [FLAGS]");
  add_help_groups(text, std::move(entries), kCommandGroups, "Other commands",
                  shared_label_width(longest, terminal));
  text.blank_line();
  text.paragraph(
      "`ecocompute help COMMAND` shows a command's flags and examples, and `ecocompute --version` "
      "the version.");
  return text.text();
}

std::string command_help(const Subcommand& command, const Terminal& terminal) {
  constexpr std::size_t kFlagLabelWidth = 25;
  TerminalText text(terminal);
  text.paragraph(command.summary + ".");
  text.blank_line();
  text.paragraph(usage_line(command), Tone::strong);
  text.labelled({{command.operands.name, command.operands.help}});
  std::vector<HelpEntry> entries;
  for (const Setting& flag : command.flags) entries.push_back(flag_help_entry(flag));
  const auto groups = flag_groups(command.name);
  add_help_groups(text, std::move(entries), groups, groups.empty() ? "Flags" : "Other flags",
                  groups.empty() ? 0 : shared_label_width(kFlagLabelWidth, terminal));
  // The examples come last, so that they stay on the screen after a long list of flags.
  const std::string examples = replace_all(command.examples, " \\\n    ", " ");
  for (std::string_view rest = examples; !rest.empty();) {
    const std::size_t end = std::min(rest.find("\n\n"), rest.size());
    add_help_paragraph(text, rest.substr(0, end));
    rest.remove_prefix(std::min(end + 2, rest.size()));
  }
  return text.text();
}

}  // namespace ecocompute
