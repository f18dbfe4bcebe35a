// What the commands that consult the evidence have in common.
#pragma once

#include "advice/question_flags.hpp"
#include "core/arguments.hpp"

namespace ecocompute {

Flag evidence_flag();

/// From --evidence, or else the bundled tables and the store.
Advisor advisor_from(const Arguments& arguments);

/// This machine's card and folders.
LocalMachine local_machine();

/// With those at its disposal.
Question local_question(const Arguments& arguments, const Advisor& advisor);

}  // namespace ecocompute
