// What the commands that consult the evidence have in common.
#pragma once

#include <string>

#include "advice/requests.hpp"
#include "base/env.hpp"
#include "cli/subcommand.hpp"
#include "render/text/screen.hpp"

namespace ecocompute {

Setting evidence_flag();

/// An advisor over the tables in --evidence, or else over the bundled tables and the store.
Advisor advisor_from(const Arguments& arguments, const Env& env);

/// The name of the card that a question defaults to. It is empty if this machine has none.
std::string local_card_name(const Env& env);

/// Lets a question default to this machine's card, and read a model's files or its saved shape.
LocalMachine local_machine(const Env& env);

/// How much of an answer --verbose, or its absence, asks for.
inline Detail asked_detail(const Arguments& arguments) {
  return arguments.has("verbose") ? Detail::verbose : Detail::plain;
}

}  // namespace ecocompute
