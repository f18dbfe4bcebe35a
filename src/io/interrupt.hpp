// Ctrl-C as an exception, so that destructors stop children and finished work is saved.
#pragma once

#include "io/env.hpp"

namespace ecocompute {

/// From now on SIGINT, SIGTERM and SIGHUP only request a stop of `token`, and a broken pipe is an
/// error code. A second SIGINT, a second or more after the first, ends the process at once.
void catch_interrupts(const StopToken& token);

}  // namespace ecocompute
