"""Memory over an hour's worth of samples, and what 200 runs in a row leave behind."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from harness.figure import Figure
from harness.metering import own_card, start_long_window
from harness.process import count_children, count_entries, count_started_by, megabytes
from support.waiting import wait_until

# An hour at 16 Hz is 57,600 samples; the fastest rate takes as many in two minutes.
RATE_HZ, SECONDS, SAMPLES_IN_AN_HOUR = 500, 120, 57_600
RUNS = 200
# The samples and runs themselves are kept, so memory cannot be quite level.
FLAT = ("under", 5)


def memory_of_window(program, seconds):
    """Megabytes: what the window added, and the peak with the reports written. Then the samples."""
    with own_card(program, f"{seconds}-s") as (_, measure):
        running = start_long_window(measure, seconds, RATE_HZ)
        pid = running.process.pid
        first = megabytes(pid)
        time.sleep(seconds - 0.5)
        growth = megabytes(pid) - first
        while now := megabytes(pid, "VmHWM"):
            peak = now
            time.sleep(0.002)
        (run,) = measure.finish(running).expect(0).runs
    return growth, peak, run["achieved_rate_hz"] * run["seconds"]


def long_trace(program):
    _, short_peak, _ = memory_of_window(program, 1)
    growth, peak, samples = memory_of_window(program, SECONDS)
    return [
        Figure("Samples in the window", samples, "", goal=("at least", SAMPLES_IN_AN_HOUR)),
        Figure("Memory added over the window", growth, "MB", goal=FLAT),
        Figure("Peak with the reports written", peak, "MB", {"for a 1 s window": short_peak}),
    ]


def holdings_in_each_run(measure, pid):
    """Taken in the warm-up, so that every run is seen in the same state."""
    for run in range(1, RUNS + 1):
        wait_until(lambda run=run: measure.worker.log("generate", run=run), f"run {run} begins")
        yield {
            "Descriptors": count_entries(pid, "fd"),
            "Threads": count_entries(pid, "task"),
            "Children": count_children(pid),
            "Megabytes": megabytes(pid),
        }


def many_runs(program):
    with own_card(program, "runs") as (_, measure):
        running = measure.start(repeats=RUNS // 2, iterations=1, tokens=32, no_quality=True)
        held = list(holdings_in_each_run(measure, running.process.pid))
        assert len(measure.finish(running).expect(0).runs) == RUNS
        time.sleep(1)
        left = count_started_by(measure.program)
    results = [Figure(f"Processes left after {RUNS} runs", left, "", goal=("at most", 0))]
    for name in held[0]:
        first, last = (median(each[name] for each in ten) for ten in (held[:10], held[-10:]))
        beside = {"first ten runs": first, "last ten": last}
        goal = FLAT if name == "Megabytes" else ("at most", 0)
        results.append(Figure(f"{name} gained", last - first, "", beside, goal))
    return results


def figures(program):
    """Both mostly sleep and neither is timed, so they run side by side."""
    with ThreadPoolExecutor() as pool:
        for part in [pool.submit(each, program) for each in (long_trace, many_runs)]:
            yield from part.result()
