#include "evidence/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "catalog/name_cache.hpp"
#include "catalog/precision.hpp"
#include "evidence/copies.hpp"
#include "evidence/input_files.hpp"
#include "evidence/store/writing.hpp"

namespace ecocompute {
namespace {

/// Each commit waits for the disk, so files share a transaction until they hold this many rows.
constexpr std::size_t kRowsInATransaction = 200'000;

void note_on_rows(const std::vector<Measurement>& rows, std::vector<std::string>& notes) {
  const auto note_if_any = [&](const std::string& note, const auto& applies) {
    if (std::ranges::any_of(rows, applies)) notes.push_back(note);
  };
  const auto gives_credit = [](const Measurement& row) {
    return !row.source.credit.empty() || !row.source.doi.empty();
  };
  note_if_any("it names nobody to credit, so add a column `credit` or `doi`",
              [&](const auto& row) { return !row.own() && !gives_credit(row); });
  note_if_any(
      "it credits an author, but is stored as measured on your machine. If it is someone else's "
      "work, import it with --as-published",
      [&](const auto& row) { return row.own() && gives_credit(row); });
  note_if_any(fmt::format("advice will not use it: {}", kUnjudgedRun),
              [](const auto& row) { return row.withheld.starts_with(kUnjudgedRunOpening); });
}

void add_change(const StoreChange& change, ImportOutcome& outcome) {
  outcome.added = change.added;
  outcome.replaced = change.replaced;
  if (change.replaced > 0) outcome.error.reset();
  outcome.already_stored += change.already_stored;
  if (change.left_from_before > 0) {
    outcome.notes.push_back(
        fmt::format("{} of its earlier rows stay in the store, since no row of the file has their "
                    "conditions, session and time any more. To drop them, run `ecocompute forget` "
                    "on the file, and import it again",
                    change.left_from_before));
  }
  if (change.held_elsewhere > 0) {
    outcome.notes.push_back(
        fmt::format("{} of the rows that it corrects stay in the store, since another file holds "
                    "them too. Correct that file as well, or run `ecocompute forget` on it",
                    change.held_elsewhere));
  }
}

class Importer {
 public:
  Importer(fs::path store, const ImportOptions& options)
      : store_(std::move(store)), options_{options} {}

  void add(const fs::path& input) {
    const std::vector<InputFile> files = find_input_files(input);
    if (files.empty()) {
      outcomes_.push_back(
          {.file = input,
           .error = unreadable_input(input.string() + " holds no session, report or table",
                                     "Name a folder that `ecocompute measure` wrote, an energy "
                                     "report, or a CSV table of results.")});
    } else if (std::ranges::none_of(files, &std::string::empty, &InputFile::unreadable)) {
      outcomes_.push_back(
          {.file = input,
           .error = unreadable_input(files[0].path.string() + ": " + files[0].unreadable,
                                     "Check its permissions.")});
    } else {
      for (const InputFile& file : files) add_file(file);
    }
  }

  std::vector<ImportOutcome> finish() && {
    store_waiting();
    return std::move(outcomes_);
  }

 private:
  void add_file(const InputFile& file) {
    auto [source, imported, error] = read_input_file(file, options_, doubts_);
    std::vector<Measurement>& rows = imported.rows;
    std::optional<Error> useless;
    if (!error && file.named && rows.empty()) {
      useless = invalid_input(fmt::format("{} holds no measurement: {}", file.path.string(),
                                          imported.passed_over.at(0)),
                              "Only results that were really measured can be imported.");
    }
    if (useless && imported.failed_runs.empty()) error = useless;
    ImportOutcome& outcome =
        outcomes_.emplace_back(ImportOutcome{.file = file.path, .error = error});
    if (error) return;
    outcome.passed_over = std::move(imported.passed_over);
    outcome.notes = std::move(imported.notes);
    outcome.questions = suggest_commands(rows);
    outcome.speed_only = !rows.empty() && std::ranges::none_of(rows, [](const auto& row) {
      return row.joules_per_token.has_value();
    });
    outcome.already_stored = std::erase_if(rows, [&](const Measurement& row) {
      return !row.own() && row.compares_energy() && repeats_bundled(row, names_);
    });
    note_on_rows(rows, outcome.notes);
    if (rows.empty() && imported.failed_runs.empty()) return;
    // This error is cleared later if one of the failed runs corrects a stored row.
    outcome.error = useless;
    waiting_rows_ += rows.size();
    waiting_outcomes_.push_back(outcomes_.size() - 1);
    waiting_.push_back({std::move(source), std::move(rows), std::move(imported.failed_runs)});
    if (waiting_rows_ >= kRowsInATransaction) store_waiting();
  }

  void store_waiting() {
    const std::vector<std::size_t> places = std::exchange(waiting_outcomes_, {});
    waiting_rows_ = 0;
    try {
      const std::vector<StoreChange> changes = store_files(store_, std::exchange(waiting_, {}));
      for (std::size_t i = 0; i < places.size(); ++i) add_change(changes[i], outcomes_[places[i]]);
    } catch (const Error& error) {
      for (const std::size_t place : places)
        outcomes_[place] = {.file = outcomes_[place].file, .error = error};
    }
  }

  fs::path store_;
  RowReadingOptions options_;
  SessionDoubts doubts_;
  NameCache names_;
  std::vector<ImportOutcome> outcomes_;
  /// The files that are read but not yet stored, and their places in `outcomes_`.
  std::vector<FileRows> waiting_;
  std::vector<std::size_t> waiting_outcomes_;
  std::size_t waiting_rows_ = 0;
};

}  // namespace

std::vector<ImportOutcome> import_files(const fs::path& store,
                                        const std::vector<std::string>& inputs,
                                        const ImportOptions& options) {
  Importer importer(store, options);
  for (const std::string& input : inputs) importer.add(input);
  return std::move(importer).finish();
}

namespace {

std::string advice_command(const Conditions& of, NameCache& names) {
  std::string command = fmt::format("ecocompute advise --gpu {} --model {}",
                                    shell_quote(of.gpu_model), shell_quote(of.model));
  if (!names.model(of.model).params_b) command += fmt::format(" --params-b {:g}", *of.params_b);
  command += " --precision " + shell_quote(of.precision);
  if (of.engine != "unknown") command += " --engine " + shell_quote(of.engine);
  if (of.num_gpus != 1) command += fmt::format(" --cards {}", of.num_gpus);
  if (of.rate) {
    command += fmt::format(" --rate {:g}", *of.rate);
  } else if (of.batch_size != 1) {
    command += fmt::format(" --batch-size {}", of.batch_size);
  }
  if (of.prompt_tokens.value_or(kUsualPromptTokens) != kUsualPromptTokens)
    command += fmt::format(" --prompt-tokens {}", *of.prompt_tokens);
  if (of.tokens.value_or(kUsualTokens) != kUsualTokens)
    command += fmt::format(" --tokens {}", *of.tokens);
  return command;
}

bool informs_advice(const Measurement& row, NameCache& names) {
  const bool is_paired_baseline = row.joules_per_token && !row.compares_energy() &&
                                  Precision(row.conditions.precision).is_16_bit();
  return !is_paired_baseline && row.conditions.params_b && !row.has_flag(kSyntheticFlag) &&
         doubts_among(row.flags).empty() && in_precision_alone(row.comparison.differs_in) &&
         ((row.own() && !row.joules_per_token && row.conditions.gpu_model != "unknown") ||
          !names.card(row.conditions.gpu_model).arch.empty());
}

}  // namespace

std::vector<std::string> suggest_commands(const std::vector<Measurement>& rows) {
  std::vector<std::string> questions;
  std::vector<const Conditions*> asked;
  NameCache names;
  for (const Measurement& row : rows) {
    const Conditions& of = row.conditions;
    const auto is_alike = [&](const Conditions* other) {
      return other->gpu_model == of.gpu_model && other->model == of.model &&
             other->precision == of.precision;
    };
    if (std::ranges::any_of(asked, is_alike) || !informs_advice(row, names)) continue;
    asked.push_back(&of);
    questions.push_back(advice_command(of, names));
    if (questions.size() == kMostQuestions) break;
  }
  if (questions.empty() && !rows.empty())
    questions.emplace_back(rows[0].own() ? "ecocompute list --mine --all"
                                         : "ecocompute list --all");
  return questions;
}

}  // namespace ecocompute
