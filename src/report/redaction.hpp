// Which parts of a plan and of a session can hold a secret, a folder or a host's name.
#pragma once

#include <string>

#include "core/session.hpp"
#include "io/files.hpp"

namespace ecocompute {

/// A value of one of measure's flags, with any secret in it as a variable. Throws a usage error for
/// a secret that has a line break, or that stands where no shell would put it back, as in a URL.
std::string setting_without_secrets(const std::string& flag, const std::string& value);

/// The same value in a form that does not depend on its secrets.
std::string setting_ignoring_secrets(const std::string& flag, const std::string& value);

/// The same two for a whole plan.
Plan plan_without_secrets(Plan plan);
Plan plan_ignoring_secrets(Plan plan);

/// Throws a usage error that names the variables which the plan's commands need, if any is unset.
void require_secrets_of_plan(Plan plan);

/// From its commands, which release 0.1.0 saved as typed, and from all that programs said to it.
void remove_secrets(Session& session);

/// A report of release 0.1.0 may quote a key that only its session's commands show to be one. After
/// this, the key is known on sight.
void learn_secrets_of_session_above(const fs::path& report);

/// For pages, tables and comments. It names no folder or host, so it could not be resumed.
Session shareable_session(Session session);

/// For the store and for reports: its reason for being withheld is one line of bounded length.
Measurement shareable_result(Measurement result);

}  // namespace ecocompute
