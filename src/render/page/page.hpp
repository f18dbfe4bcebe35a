// The page: one HTML file that needs no other file and no network. See docs/page.md.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "io/env.hpp"
#include "io/files.hpp"

namespace ecocompute {

inline constexpr const char* kPageFileName = "report.html";

/// The form asks `GET v1/estimate`, relative to the page, and shows the answer, its ranking or its
/// error.
enum class AdviceForm { without, with };

std::string evidence_page(const Advisor& advisor, AdviceForm form = AdviceForm::without);

/// Each of `sessions`, of which there is at least one, is a session's folder or its session.json.
/// A few are shown in full, and thousands as an overview of bounded size. Throws as read_session
/// does; a trace or a store that cannot be read is left out, with a warning.
std::string sessions_page(const std::vector<fs::path>& sessions, const Env& env,
                          bool use_store = true);

}  // namespace ecocompute
