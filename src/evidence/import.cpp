#include "evidence/import.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "evidence/copies.hpp"
#include "evidence/input_files.hpp"
#include "evidence/questions.hpp"
#include "evidence/store_writing.hpp"

namespace ecocompute {
namespace {

/// Each commit waits for the disk, so files share a transaction until they hold this many rows.
constexpr std::size_t kRowsInATransaction = 200'000;

void note_on_rows(const std::vector<record::Measurement>& rows, std::vector<std::string>& notes) {
  const auto note_if_any = [&](const std::string& note, const auto& applies) {
    if (std::ranges::any_of(rows, applies)) notes.push_back(note);
  };
  const auto gives_credit = [](const record::Measurement& row) {
    return !row.source.credit.empty() || !row.source.doi.empty();
  };
  note_if_any("it names nobody to credit; add a column `credit` or `doi`",
              [&](const auto& row) { return !row.own() && !gives_credit(row); });
  note_if_any("it gives credit, yet counts as your machine; else use --as-published",
              [&](const auto& row) { return row.own() && gives_credit(row); });
  note_if_any(fmt::format("it stays out of advice: {}", kUnjudgedRun),
              [](const auto& row) { return row.withheld.starts_with(kUnjudgedRun); });
}

void add_change(const StoreChange& change, ImportOutcome& outcome) {
  outcome.added = change.added;
  outcome.replaced = change.replaced;
  if (change.replaced > 0) outcome.error.reset();
  outcome.already_stored += change.already_stored;
  if (change.left_from_before > 0) {
    outcome.notes.push_back(fmt::format(
        "{} of its earlier rows stay, as it now has none of the same conditions, session and time. "
        "To drop them, `ecocompute forget` it and import it again",
        change.left_from_before));
  }
  if (change.held_elsewhere > 0) {
    outcome.notes.push_back(
        fmt::format("{} of the rows that it corrects stay, as another file holds them too. Correct "
                    "that file as well, or `ecocompute forget` it",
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
           .error = unreadable_input(input.string() + " holds no session, report or table")});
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
    auto [source, intake, error] = read_input_file(file, options_, doubts_);
    std::vector<record::Measurement>& rows = intake.rows;
    std::optional<Error> useless;
    if (!error && file.named && rows.empty()) {
      useless = invalid_input(
          fmt::format("{} holds no measurement: {}", file.path.string(), intake.passed_over.at(0)),
          "The store takes only what was measured.");
    }
    if (useless && intake.failed_runs.empty()) error = useless;
    ImportOutcome& outcome =
        outcomes_.emplace_back(ImportOutcome{.file = file.path, .error = error});
    if (error) return;
    outcome.passed_over = std::move(intake.passed_over);
    outcome.notes = std::move(intake.notes);
    outcome.questions = questions_on(rows);
    outcome.speed_only = !rows.empty() && std::ranges::none_of(rows, [](const auto& row) {
      return row.joules_per_token.has_value();
    });
    outcome.already_stored = std::erase_if(rows, [&](const record::Measurement& row) {
      return !row.own() && row.compares_energy() && repeats_bundled(row, names_);
    });
    note_on_rows(rows, outcome.notes);
    if (rows.empty() && intake.failed_runs.empty()) return;
    // This error is cleared later if one of the failed runs corrects a stored row.
    outcome.error = useless;
    waiting_rows_ += rows.size();
    waiting_outcomes_.push_back(outcomes_.size() - 1);
    waiting_.push_back({std::move(source), std::move(rows), std::move(intake.failed_runs)});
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
  IntakeOptions options_;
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

}  // namespace ecocompute
