#include "report/session_doubts.hpp"

#include "core/error.hpp"
#include "record/measurement.hpp"
#include "report/document.hpp"
#include "report/session_file.hpp"

namespace ecocompute {
namespace {

/// SESSION/ARM/REPEAT/LENGTH/energy.json.
constexpr int kDeepestReport = 4;

}  // namespace

SessionDoubts::Reasons SessionDoubts::read_reasons(const fs::path& file) {
  Reasons reasons;
  try {
    const Json document = read_document(file);
    const std::string id = find_string(document, "id").value_or("");
    for (const Json& entry : find(document, id.empty() ? "reports" : "results")) {
      if (const auto reason = find_string(entry, kWithheld)) {
        reasons[{find_string(entry, "session_id").value_or(id),
                 find_string(entry, "arm").value_or("")}] = *reason;
      }
    }
  } catch (const Error&) {
    return {};  // The report stands alone.
  }
  return reasons;
}

void SessionDoubts::add_to(Json& report, const fs::path& file) {
  const auto session = find_string(report, "provenance/session_id");
  const auto arm = find_string(report, "provenance/arm");
  if (!session || !arm || report.contains(kWithheld)) return;
  const std::lock_guard lock(mutex_);
  fs::path folder = fs::weakly_canonical(fs::absolute(file));
  for (int level = 0; level < kDeepestReport; ++level) {
    folder = folder.parent_path();
    for (const fs::path& above : {folder / kSessionFileName, folder / kManifestFileName}) {
      if (std::error_code absent; !fs::is_regular_file(above, absent)) continue;
      const auto [place, is_new] = by_file_.try_emplace(above);
      if (is_new) place->second = read_reasons(above);
      const auto reason = place->second.find({*session, *arm});
      if (reason != place->second.end()) report[kWithheld] = reason->second;
    }
  }
}

}  // namespace ecocompute
