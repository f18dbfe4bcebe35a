// The page of sessions that the caller has read already: thousands are too many to read twice.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/env.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

namespace page {
/// A session that is named twice, or beside its copy, counts once. Each is made shareable.
std::vector<SavedSession> read_sessions(const std::vector<fs::path>& paths);
}  // namespace page

/// As sessions_page. There is at least one session; each is shareable, and none is there twice.
std::string saved_sessions_page(const std::vector<page::SavedSession>& saved, const Env& env,
                                bool use_store = true);

}  // namespace ecocompute
