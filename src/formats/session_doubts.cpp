#include "formats/session_doubts.hpp"

#include "base/error.hpp"
#include "formats/document.hpp"
#include "formats/session_file.hpp"
#include "model/measurement.hpp"

namespace ecocompute {

bool is_judged(const Json& report) {
  return find_string(find(report, "provenance"), kJudgedKey).has_value();
}

SessionDoubts::Verdicts SessionDoubts::read_verdicts(const fs::path& file) {
  Verdicts verdicts;
  try {
    const Json document = read_document(file);
    const std::string id = string_or_empty(document, "id");
    for (const Json& entry : find(document, id.empty() ? "reports" : "results")) {
      Verdict& verdict =
          verdicts[{find_string(entry, "session_id").value_or(id), string_or_empty(entry, "arm")}];
      if (!verdict.withheld) verdict.withheld = find_string(entry, "withheld");
      if (!verdict.judged_utc) {
        verdict.judged_utc =
            id.empty() ? find_string(entry, kJudgedKey) : find_string(document, "finished_utc");
      }
    }
  } catch (const Error&) {
    return {};  // The report stands alone.
  }
  return verdicts;
}

void SessionDoubts::add_to(Json& report, const fs::path& file) {
  const auto session = find_string(report, "provenance/session_id");
  const auto arm = find_string(report, "provenance/arm");
  if (!session || !arm || report.contains("withheld")) return;
  std::error_code is_a_pipe;
  fs::path folder = fs::canonical(file, is_a_pipe);
  if (is_a_pipe) return;
  const std::lock_guard lock(mutex_);
  for (int level = 0; level < kDeepestReport; ++level) {
    folder = folder.parent_path();
    for (const fs::path& above : {folder / kSessionFileName, folder / kManifestFileName}) {
      if (std::error_code absent; !fs::is_regular_file(above, absent)) continue;
      const auto [place, is_new] = by_file_.try_emplace(above);
      if (is_new) place->second = read_verdicts(above);
      const auto found = place->second.find({*session, *arm});
      if (found == place->second.end()) continue;
      const auto& [withheld, judged_utc] = found->second;
      if (withheld) report["withheld"] = *withheld;
      if (judged_utc) report["provenance"][kJudgedKey] = *judged_utc;
    }
  }
}

}  // namespace ecocompute
