#include "validate/batch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/file/user_file.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "formats/document.hpp"
#include "formats/report_reader.hpp"
#include "formats/session_doubts.hpp"
#include "model/measurement.hpp"
#include "validate/sidecar.hpp"

namespace ecocompute {
namespace {

std::vector<std::string> documents_under(const fs::path& folder) {
  std::vector<std::string> paths;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    std::error_code unknown_type;
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == kSupersededFolder) {
      entry.disable_recursion_pending();
    } else if (syntax_by_extension(entry->path()) != Syntax::detect &&
               entry->is_regular_file(unknown_type)) {
      paths.push_back(entry->path().native());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

bool ReportFile::is_unrelated_file(const Json& document) const {
  if (!found || document_kind(document) != DocumentKind::other) return false;
  const std::string stem = lower(path.stem().string());
  return stem != "report" && stem != "energy" && !stem.ends_with(".energy");
}

std::vector<ReportFile> list_report_files(const std::vector<std::string>& names) {
  std::vector<ReportFile> files;
  for (const std::string& name : names) {
    std::error_code reported_on_reading;
    if (!fs::is_directory(name, reported_on_reading)) {
      files.push_back({name, false});
      continue;
    }
    for (std::string& path : documents_under(name)) files.push_back({std::move(path), true});
  }
  return files;
}

namespace {

constexpr std::size_t kFilesWorthAThread = 16;

Validation validate_named(const Document& document, const fs::path& path,
                          const ValidationOptions& options) {
  try {
    return validate(document, options, folder_of_report(path));
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("cannot check {}: {}", path.string(), error.what()),
                error.remedy());
  }
}

/// Returns nothing for a file that is skipped.
std::optional<CheckedFile> check_file(const ReportFile& file, const ValidationOptions& options,
                                      SessionDoubts& doubts) {
  CheckedFile checked{.path = file.path};
  try {
    Document document = open_document(file.path);
    doubts.add_to(document.value, file.path);
    if (file.is_unrelated_file(document.value)) return std::nullopt;
    const DocumentKind kind = document_kind(document.value);
    const bool by_the_way = file.found && kind == DocumentKind::session;
    Validation validation =
        validate_named(document, file.path, by_the_way ? ValidationOptions{} : options);
    const Verdict verdict = validation.verdict;
    if (by_the_way && verdict != Verdict::schema_invalid) return std::nullopt;
    if (kind == DocumentKind::energy && verdict != Verdict::schema_invalid) {
      checked.comparable_report =
          read_comparable_report(document.value, verdict >= Verdict::protocol_conformant);
    }
    checked.validation = std::move(validation);
  } catch (const Error& error) {
    checked.unreadable = error;
  }
  return checked;
}

Json file_to_json(const CheckedFile& file, Profile profile) {
  if (file.validation) return validation_to_json(*file.validation, file.path.string(), profile);
  return {{"report", file.path.string()},
          {"profile", name_of(profile)},
          {"verdict", nullptr},
          {"violations", Json::array()},
          {"notes", Json::array()},
          {"error", file.unreadable ? file.unreadable->describe() : ""}};
}

}  // namespace

ExitCode CheckedFile::exit_code() const {
  return validation ? validation->exit_code() : ExitCode::unreadable_input;
}

ExitCode Batch::exit_code() const {
  ExitCode highest = ExitCode::done;
  for (const CheckedFile& file : files) highest = std::max(highest, file.exit_code());
  return highest;
}

Batch validate_files(const std::vector<ReportFile>& files, const ValidationOptions& options) {
  std::vector<std::optional<CheckedFile>> results(files.size());
  SessionDoubts doubts;
  run_in_parallel(
      files.size(), [&](std::size_t i) { results[i] = check_file(files[i], options, doubts); },
      kFilesWorthAThread);

  Batch batch;
  batch.files.reserve(files.size());
  std::vector<const ComparableReport*> comparable_reports;
  for (auto& result : results) {
    if (!result) continue;
    const CheckedFile& file = batch.files.emplace_back(std::move(*result));
    comparable_reports.push_back(file.comparable_report ? &*file.comparable_report : nullptr);
  }
  batch.passed_over = files.size() - batch.files.size();
  batch.groups = group_reports(comparable_reports);
  for (std::size_t group = 0; group < batch.groups.size(); ++group) {
    for (const Replication& replication : batch.groups[group].configurations) {
      for (const std::size_t index : replication.reports) batch.files[index].group = group + 1;
    }
  }
  return batch;
}

Json batch_to_json(const Batch& batch, Profile profile) {
  Json objects = Json::array();
  for (const CheckedFile& file : batch.files) objects.push_back(file_to_json(file, profile));
  for (const ComparableGroup& group : batch.groups) {
    for (const Replication& replication : group.configurations) {
      const Json counts = replication_to_json(replication);
      for (const std::size_t index : replication.reports) {
        objects[index]["comparable_group"] = batch.files[index].group;
        objects[index]["replication"] = counts;
      }
    }
  }
  return objects;
}

}  // namespace ecocompute
