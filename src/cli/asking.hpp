// What the commands that consult the evidence have in common.
#pragma once

#include "advice/question_flags.hpp"
#include "cli/arguments.hpp"
#include "io/env.hpp"

namespace ecocompute {

Setting evidence_flag();

/// From --evidence, or else the bundled tables and the store.
Advisor advisor_from(const Arguments& arguments, const Env& env);

/// This machine's card and folders.
LocalMachine local_machine(const Env& env);

/// With those at its disposal.
Question local_question(const Arguments& arguments, const Advisor& advisor, const Env& env);

}  // namespace ecocompute
