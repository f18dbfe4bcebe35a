// The table of what each arm's answers to the user's prompts cost, and how good they were.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/session.hpp"
#include "render/table.hpp"

namespace ecocompute {

/// The table of the answers' costs and lengths, and then that of their accuracy if the prompts have
/// expected answers. There are none for a session without --prompts. They hold figures alone, and
/// each fits 80 columns.
std::vector<Table> answers_tables(const Session& session);

/// Says so if only some of the prompts have an expected answer, since accuracy counts those alone.
std::optional<std::string> partly_graded_note(const Session& session);

}  // namespace ecocompute
