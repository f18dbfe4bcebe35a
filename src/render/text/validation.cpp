#include "render/text/validation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "render/numbers.hpp"
#include "render/table.hpp"

namespace ecocompute {
namespace {

/// A report may hold any text at all, where a real one has a few words.
constexpr std::size_t kLongestQuote = 400;

constexpr const char* kSubmissionForm =
    "https://github.com/hongping-zh/ecocompute-mlcube/issues/new?template=data_submission.yml";

void add_validation_heading(TerminalText& text, Profile profile) {
  text.paragraph(fmt::format("== EcoCompute validation ({}) ==", name_of(profile)), Tone::strong);
}

void add_labelled_value(TerminalText& text, std::string_view label, std::string_view value,
                        Tone tone = Tone::plain) {
  text.item(fmt::format("{:<21}", label), value, tone);
}

void add_violations(TerminalText& text, const RuleFindings& findings) {
  for (const Violation& violation : findings.violations) {
    if (violation.clause == kSchemaClause) {
      text.item("  - ", describe(violation));
    } else {
      text.item("  - ", fmt::format("[§{}] {}", violation.clause, violation.message));
      text.item("       fix: ", violation.remedy);
    }
  }
}

Tone passing_tone(ExitCode code) { return code == ExitCode::done ? Tone::good : Tone::bad; }

const char* verdict_or_unreadable(const CheckedFile& file) {
  return file.validation ? name_of(file.validation->verdict) : "unreadable";
}

/// The files with the same verdict and findings, in the order of the first of each kind.
std::vector<std::vector<const CheckedFile*>> files_by_findings(const Batch& batch) {
  std::vector<std::vector<const CheckedFile*>> kinds;
  std::map<std::vector<std::string>, std::size_t> positions;
  for (const CheckedFile& file : batch.files) {
    std::vector<std::string> said{verdict_or_unreadable(file)};
    if (file.validation) {
      const RuleFindings& findings = file.validation->findings;
      for (const Violation& violation : findings.violations) said.push_back(describe(violation));
      said.insert(said.end(), findings.notes.begin(), findings.notes.end());
    }
    const auto [found, is_new] = positions.try_emplace(std::move(said), kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[found->second].push_back(&file);
  }
  return kinds;
}

void add_files_and_findings(TerminalText& text, const std::vector<const CheckedFile*>& files,
                            bool names_groups) {
  for (const CheckedFile* file : files) {
    const bool names_group = names_groups && file->comparable_report;
    add_labelled_value(
        text, verdict_or_unreadable(*file),
        file->path.string() + (names_group ? fmt::format(" (group {})", file->group) : ""),
        file->exit_code() == ExitCode::done ? Tone::plain : Tone::caution);
  }
  const auto& validation = files.front()->validation;
  if (!validation) return;
  const RuleFindings& findings = validation->findings;
  if (files.size() > 1 && !(findings.violations.empty() && findings.notes.empty()))
    text.paragraph(fmt::format("For each of these {} reports:", files.size()), Tone::plain, 2);
  add_violations(text, findings);
  for (const std::string& note : findings.notes) text.item("  note: ", note);
}

std::string verdict_counts_sentence(const Batch& batch) {
  std::map<std::string, std::size_t> counts;
  for (const CheckedFile& file : batch.files) ++counts[verdict_or_unreadable(file)];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [outcome, count] : counts) parts.push_back(fmt::format("{} {}", count, outcome));
  std::string text =
      fmt::format("{}: {}", format_count(batch.files.size(), "report"), fmt::join(parts, ", "));
  if (batch.passed_over > 0)
    text += "; passed over " + format_count(batch.passed_over, "other file");
  return text + ".";
}

std::string passing_sentence(const Batch& batch) {
  const auto failing = static_cast<std::size_t>(std::ranges::count_if(
      batch.files, [](const CheckedFile& file) { return file.exit_code() != ExitCode::done; }));
  if (failing == 0) return "Every report passes.";
  return fmt::format("{} {} not pass.", format_count(failing, "report"),
                     failing == 1 ? "does" : "do");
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
  const std::string name = groups.size() == 1 ? "Conditions"
                                              : fmt::format("Group {}{}", index + 1,
                                                            index == 0 ? "" : ", unlike group 1");
  return fmt::format("{}: {}", name, fmt::join(parts, "; "));
}

Table replication_table(const ComparableGroup& group) {
  Table table{table_columns({"model", "format", "card"},
                            {"reports", "sessions", "cards", "energy", "enough"})};
  for (const Replication& replication : group.configurations) {
    const auto& [model, precision, card] = replication.configuration;
    std::string spread;
    if (const auto& range = replication.spread) {
      spread = format_percent(range->low);
      if (const std::string high = format_percent(range->high); high != spread)
        spread += " to " + high;
    }
    const auto& limit = replication.power_limit_w;
    table.rows.push_back(
        {excerpt(model, kLongestQuote), excerpt(precision, kLongestQuote),
         excerpt(card, kLongestQuote) + (limit ? fmt::format(", limit {:.0f} W", *limit) : ""),
         std::to_string(replication.reports.size()), std::to_string(replication.sessions),
         std::to_string(replication.cards), spread, replication.enough() ? "yes" : "no"});
  }
  return table;
}

void add_replication(TerminalText& text, const ComparableGroup& group) {
  Table table = replication_table(group);
  // A model or a card that all rows share stands above them, which leaves room for the figures.
  const std::string model = take_shared_cell(table.rows, 0);
  const std::string card = take_shared_cell(table.rows, 2);
  text.paragraph(fmt::format("{}{}{}", model, model.empty() || card.empty() ? "" : " on ", card));
  text.table(table, {}, 2);
}

void add_unmet_requirements(TerminalText& text, const char* goal,
                            const std::vector<UnmetRequirement>& requirements) {
  text.paragraph(requirements.empty()
                     ? fmt::format("For {}, nothing is missing that can be checked here.", goal)
                     : fmt::format("For {}, this is still missing:", goal));
  for (const UnmetRequirement& requirement : requirements) {
    text.item("  - ", fmt::format("{} ({})", excerpt(requirement.what, kLongestQuote),
                                  requirement.reports.size() == 1
                                      ? requirement.reports[0]
                                      : format_count(requirement.reports.size(), "report")));
  }
}

}  // namespace

std::string validation_text(const Validation& validation, Profile profile,
                            const Terminal& terminal) {
  const RuleFindings& findings = validation.findings;
  const bool passed_schema = validation.verdict != Verdict::schema_invalid;
  TerminalText text(terminal);
  add_validation_heading(text, profile);
  add_labelled_value(text, "schema-valid:",
                     fmt::format("{} ({})", passed_schema ? "yes" : "no", validation.version));
  if (!passed_schema) {
    for (const Violation& error : findings.violations)
      add_labelled_value(text, "schema error:", describe(error));
  } else if (validation.kind == DocumentKind::energy) {
    add_labelled_value(text, "protocol violations:", std::to_string(findings.violations.size()));
    add_violations(text, findings);
  }
  add_labelled_value(text, "verdict:", name_of(validation.verdict),
                     passing_tone(validation.exit_code()));
  for (const std::string& note : findings.notes) add_labelled_value(text, "note:", note);
  if (validation.verdict == Verdict::schema_valid && !findings.violations.empty()) {
    text.item(
        "hint: ",
        "You can keep and chart the report as it is. To submit it, fix the violations above.");
  }
  return text.text();
}

std::string batch_text(const Batch& batch, Profile profile, const Terminal& terminal) {
  TerminalText text(terminal);
  add_validation_heading(text, profile);
  for (const auto& files : files_by_findings(batch))
    add_files_and_findings(text, files, batch.groups.size() > 1);
  for (std::size_t i = 0; i < batch.groups.size(); ++i) {
    text.blank_line();
    text.paragraph(group_conditions_text(batch.groups, i));
    add_replication(text, batch.groups[i]);
  }
  if (batch.groups.size() > 1) {
    text.blank_line();
    text.paragraph(
        "Compare reports only within a group, and with care where a condition is unknown.",
        Tone::faint);
  }
  if (!batch.groups.empty()) {
    text.paragraph(
        "Three sessions or two cards are enough for the EcoCompute dataset. Only reports that are "
        "protocol-conformant count.",
        Tone::faint);
  }
  text.blank_line();
  text.paragraph(verdict_counts_sentence(batch));
  text.paragraph(passing_sentence(batch), passing_tone(batch.exit_code()));
  return text.text();
}

std::string bundle_text(const Bundle& bundle, const fs::path& out, const Terminal& terminal) {
  TerminalText text(terminal);
  for (const std::string& name : bundle.left_out)
    text.paragraph("Left out, as it is invalid: " + name, Tone::caution);
  if (bundle.reports == 0) {
    text.paragraph("Nothing was packed.", Tone::strong);
    return "\n" + text.text();
  }
  text.paragraph(
      fmt::format("Packed {} into {}.", format_count(bundle.reports, "report"), out.string()),
      Tone::strong);
  text.paragraph(
      "The bundle has the reports with their traces and checksums, and none of your paths. Share "
      "it, or archive it with a paper, so that others can check your figures.");
  text.blank_line();
  add_unmet_requirements(text, "the EcoCompute dataset (level C)", bundle.for_level_c);
  // Beside what is missing for the dataset, "nothing is missing" for a part of it would confuse.
  if (bundle.for_level_c.empty() || !bundle.for_main_pool.empty()) {
    add_unmet_requirements(text, "the dataset's main pool (other runs are filed as exploratory)",
                           bundle.for_main_pool);
  }
  text.blank_line();
  text.paragraph(
      "Nothing was uploaded. The EcoCompute dataset takes single runs from the bundle. To submit "
      "one, open an issue for it with the data-submission form:");
  text.paragraph(kSubmissionForm, Tone::plain, 2);
  text.paragraph(
      "Paste the output of that project's own validator (`python tools/validate.py "
      "NNN/energy.json`), and attach that energy.json and the traces beside it. The project takes "
      "neither +ext reports nor flat reports.");
  return "\n" + text.text();
}

}  // namespace ecocompute
