// The two HTML pages: one shows all the evidence, the other some sessions. See docs/page.md.
#pragma once

#include <string>
#include <vector>

#include "advice/advisor.hpp"
#include "base/env.hpp"
#include "base/file/files.hpp"
#include "formats/sweep_table.hpp"
#include "render/page/layout.hpp"
#include "render/page/overview.hpp"

namespace ecocompute {

inline constexpr const char* kPageFileName = "report.html";

namespace page {

struct EvidencePageOptions {
  /// Whether the page also shows the pick. It then requests `GET v1/estimate`, relative to itself.
  bool asks_server = false;
  /// The name of this machine's card, for the question that the page opens on. It may be empty.
  std::string local_card;
};

Page evidence_page(const Advisor& advisor, const EvidencePageOptions& options = {});

/// Each path is a session's folder or its session.json. A session that is named twice, or together
/// with a copy of it, counts once. Each goes through shareable_session, since pages get published.
/// Throws as read_session does.
std::vector<SavedSession> read_sessions(const std::vector<fs::path>& paths);

struct SessionsPageOptions {
  /// Whether the charts of energy against model size also show the user's earlier results.
  bool use_store = true;
  /// The cells of the sessions' sweep that have no session.
  std::vector<MissingCell> missing;
};

/// There is at least one session, and each is shareable. A few are shown in full, and thousands as
/// an overview of bounded size. A trace or a store that cannot be read is left out, with a warning.
Page sessions_page(const std::vector<SavedSession>& sessions, const Env& env,
                   const SessionsPageOptions& options = {});

/// The crossovers that sessions_page draws through these sessions' results. Like those of the
/// `crossover` command, they draw on the store and the bundled evidence too.
std::vector<Crossover> sessions_crossovers(const std::vector<SavedSession>& sessions,
                                           const Env& env);

}  // namespace page
}  // namespace ecocompute
