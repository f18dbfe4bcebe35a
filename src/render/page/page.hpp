// The two pages: that of the evidence, and that of some sessions. See docs/page.md.
#pragma once

#include <vector>

#include "advice/advisor.hpp"
#include "io/env.hpp"
#include "io/files.hpp"
#include "render/page/layout.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

inline constexpr const char* kPageFileName = "report.html";

namespace page {

/// The form asks `GET v1/estimate`, relative to the page, and shows the answer, its ranking or its
/// error.
enum class AdviceForm { without, with };

Page evidence_page(const Advisor& advisor, AdviceForm form = AdviceForm::without);

/// Each path is a session's folder or its session.json. A session that is named twice, or beside
/// its copy, counts once, and each is made shareable. Throws as read_session does.
std::vector<SavedSession> read_sessions(const std::vector<fs::path>& paths);

/// There is at least one session, and each is shareable. A few are shown in full, and thousands as
/// an overview of bounded size. A trace or a store that cannot be read is left out, with a warning.
Page sessions_page(const std::vector<SavedSession>& sessions, const Env& env,
                   bool use_store = true);

}  // namespace page
}  // namespace ecocompute
