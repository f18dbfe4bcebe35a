// Calls that only the stand-in exports. With them a unit test scripts it from inside its own
// process, and on a simulated clock.
#pragma once

extern "C" {

/// Forgets every setting, and from now on reads the time from `now(clock)`. Null removes the
/// driver.
void nvmlStandInSimulate(double (*now)(const void* clock), const void* clock);
/// Applies one line of a script; settings.hpp describes those.
void nvmlStandInApply(const char* line);
/// The energy that a card really used between two times.
double nvmlStandInJoules(int card, double from_s, double to_s);
}
