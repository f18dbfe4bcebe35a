#include "validate/report_files.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "io/user_file.hpp"
#include "record/measurement.hpp"
#include "report/document.hpp"
#include "report/report_reader.hpp"

namespace ecocompute {
namespace {

std::vector<std::string> documents_under(const fs::path& folder) {
  std::vector<std::string> paths;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    std::error_code unknown_type;
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == kSupersededFolder) {
      entry.disable_recursion_pending();
    } else if (syntax_of(entry->path()) != Syntax::detect && entry->is_regular_file(unknown_type)) {
      paths.push_back(entry->path().native());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

bool ReportFile::is_stranger(const Json& document) const {
  if (!found || kind_of(document) != DocumentKind::other) return false;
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

}  // namespace ecocompute
