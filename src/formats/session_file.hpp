// Reads and writes session.json, the file that holds a Session.
#pragma once

#include <string>
#include <vector>

#include "base/file/files.hpp"
#include "base/json.hpp"
#include "model/session.hpp"

namespace ecocompute {

inline constexpr const char* kSessionFormat = "ecocompute-session/1";
/// Version 2 has the same keys. It marks a session that a reader of version 1 would misread: one
/// under load, with several prompt lengths, or with arms that have their own options or stacks.
inline constexpr const char* kSessionFormat2 = "ecocompute-session/2";
inline constexpr const char* kSessionFileName = "session.json";

Json plan_to_json(const Plan& plan);
Json session_to_json(const Session& session);

/// Throws invalid_input, naming `origin`, for another format or a key of the wrong kind.
/// Keys that are missing keep their defaults, and unknown ones are ignored.
Session session_from_json(const Json& json, const std::string& origin);

/// The folders of the sessions anywhere under `folder`, such as a sweep's, in the order of their
/// names. Sessions that a sweep has set aside are left out.
std::vector<fs::path> sessions_under(const fs::path& folder);
/// `path` itself, unless it is a folder without a session of its own: then the sessions under it.
/// Throws unreadable_input if there are none.
std::vector<fs::path> find_sessions(const fs::path& path);

/// `path` is a session's folder, or the file in it.
Session read_session(const fs::path& path);
void write_session(const fs::path& folder, const Session& session);

}  // namespace ecocompute
