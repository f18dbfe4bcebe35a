#include "render/text/validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/table.hpp"

namespace ecocompute {
namespace {

constexpr std::size_t kLongestQuote = 400;

constexpr const char* kHowToSubmit =
    "\nNothing was uploaded. To submit a run, open an issue for it with the data-submission form "
    "at\n"
    "  https://github.com/hongping-zh/ecocompute-mlcube/issues/new?template=data_submission.yml\n"
    "Paste the output of that project's own validator (`python tools/validate.py "
    "NNN/energy.json`),\n"
    "and attach that energy.json and the traces beside it. It takes no +ext or flat report.\n";

std::string validation_heading(Profile profile) {
  return fmt::format("== EcoCompute validation ({}) ==\n", name_of(profile));
}

std::string labelled(std::string_view label, std::string_view value) {
  return fmt::format("{:<21}{}\n", label, value);
}

std::string violation_list(const RuleFindings& findings) {
  std::string text;
  for (const Violation& violation : findings.violations)
    text += "  - " + describe(violation) + "\n";
  return text;
}

const char* verdict_or_unreadable(const CheckedFile& file) {
  return file.validation ? name_of(file.validation->verdict) : "unreadable";
}

std::string file_text(const CheckedFile& file) {
  std::string text = fmt::format("{:<21}{}", verdict_or_unreadable(file),
                                 excerpt(file.path.string(), kLongestQuote));
  if (file.comparable_report) text += fmt::format("  (group {})", file.group);
  text += "\n";
  if (!file.validation) return text;
  text += violation_list(file.validation->findings);
  for (const std::string& note : file.validation->findings.notes) text += "  note: " + note + "\n";
  return text;
}

std::string verdict_counts_text(const Batch& batch) {
  std::map<std::string, std::size_t> counts;
  for (const CheckedFile& file : batch.files) ++counts[verdict_or_unreadable(file)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) parts.push_back(fmt::format("{} {}", count, outcome));
  std::string text =
      fmt::format("\n{}: {}", format_count(batch.files.size(), "report"), fmt::join(parts, ", "));
  if (batch.passed_over > 0)
    text += "; passed over " + format_count(batch.passed_over, "other file");
  return text + ".\n";
}

/// All the conditions of the first group; for the others, what sets them apart from it.
std::string group_conditions_text(const std::vector<ComparableGroup>& groups, std::size_t index) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kConditionNames.size(); ++i) {
    const std::string& value = groups[index].conditions.at(i);
    if (index == 0 || value != groups[0].conditions.at(i)) {
      parts.push_back(fmt::format("{} {}", kConditionNames.at(i), excerpt(value, kLongestQuote)));
    }
  }
  return fmt::format("\nGroup {}{}: {}\n", index + 1, index == 0 ? "" : ", unlike group 1",
                     fmt::join(parts, "; "));
}

std::string replication_table(const ComparableGroup& group) {
  Table table{table_columns({"Model", "Precision", "Card"},
                            {"Reports", "Sessions", "Cards", "Delta", "Enough"})};
  for (const Replication& replication : group.configurations) {
    const auto& [model, precision, card] = replication.configuration;
    std::string spread;
    if (const auto& range = replication.spread) {
      spread = format_percent(range->low);
      if (range->high != range->low) spread += " to " + format_percent(range->high);
    }
    const auto& limit = replication.power_limit_w;
    table.rows.push_back({excerpt(model), excerpt(precision),
                          excerpt(card) + (limit ? fmt::format(", limit {:.0f} W", *limit) : ""),
                          std::to_string(replication.reports.size()),
                          std::to_string(replication.sessions), std::to_string(replication.cards),
                          spread, replication.enough() ? "yes" : "no"});
  }
  return table_as_text(table);
}

std::string unmet_requirements_text(const char* goal,
                                    const std::vector<UnmetRequirement>& requirements) {
  if (requirements.empty())
    return fmt::format("{} lacks nothing that can be checked here.\n", goal);
  std::string text = fmt::format("{} still lacks:\n", goal);
  for (const UnmetRequirement& requirement : requirements) {
    text += fmt::format("  - {} ({})\n", excerpt(requirement.what, kLongestQuote),
                        requirement.reports.size() == 1
                            ? requirement.reports[0]
                            : format_count(requirement.reports.size(), "report"));
  }
  return text;
}

}  // namespace

std::string validation_text(const Validation& validation, Profile profile) {
  const RuleFindings& findings = validation.findings;
  const bool passed_schema = validation.verdict != Verdict::schema_invalid;
  std::string text = validation_heading(profile);
  text += labelled("schema-valid:",
                   fmt::format("{} ({})", passed_schema ? "yes" : "no", validation.version));
  if (!passed_schema) {
    for (const Violation& error : findings.violations)
      text += labelled("schema error:", describe(error));
  } else if (validation.kind == DocumentKind::energy) {
    text += labelled("protocol violations:", std::to_string(findings.violations.size()));
    text += violation_list(findings);
  }
  text += labelled("verdict:", name_of(validation.verdict));
  for (const std::string& note : findings.notes) text += labelled("note:", note);
  if (validation.verdict == Verdict::schema_valid && !findings.violations.empty()) {
    text += "hint: level A is enough to archive or chart a report; to submit it, clear the above\n";
  }
  return printable(text);
}

std::string batch_text(const Batch& batch, Profile profile) {
  std::string text = validation_heading(profile);
  for (const CheckedFile& file : batch.files) text += file_text(file);
  text += verdict_counts_text(batch);
  for (std::size_t i = 0; i < batch.groups.size(); ++i) {
    text += group_conditions_text(batch.groups, i) + replication_table(batch.groups[i]);
  }
  if (!batch.groups.empty()) {
    text +=
        "\nCompare reports only within a group, and with care where a condition is unknown.\n"
        "Sessions and cards count from level B; three sessions or two cards are enough for C.\n";
  }
  return printable(text);
}

std::string bundle_text(const Bundle& bundle, const fs::path& out) {
  std::string text = "\n";
  for (const std::string& name : bundle.left_out)
    text += "Left out, as it is invalid: " + one_line(name) + "\n";
  if (bundle.reports == 0) return printable(text + "Nothing was packed.\n");
  text += fmt::format("Packed {} into {}.\n", format_count(bundle.reports, "report"), out.string());
  return printable(text + unmet_requirements_text("Level C", bundle.for_level_c) +
                   unmet_requirements_text("Beyond level C, the main pool", bundle.for_main_pool) +
                   kHowToSubmit);
}

}  // namespace ecocompute
