// Ctrl-C as an exception, so that destructors stop children and finished work is saved.
#pragma once

namespace ecocompute {

/// From now on SIGINT, SIGTERM and SIGHUP only set a flag, and a broken pipe is an error code.
/// A second SIGINT, a second or more after the first, ends the process at once.
void catch_interrupts();

bool interrupted();

/// Throws an Error with ExitCode::interrupted once a signal has come.
void throw_if_interrupted();

/// Sleeps, but throws as soon as a signal comes.
void pause_for(double seconds);

}  // namespace ecocompute
