"""An engine's speed under the meter, over its speed alone."""

import math
from statistics import geometric_mean, stdev

from harness.figure import Figure

GOAL = ("at least", 0.98)


def speed_ratio(what, metered, baseline_name, baseline, pairs):
    """Both return tokens a second. They take turns to go first, so that drift cancels."""
    speeds = {metered: [], baseline: []}
    for pair in range(pairs):
        for side in (metered, baseline) if pair % 2 else (baseline, metered):
            speeds[side].append(side())
    ratios = [ours / theirs for ours, theirs in zip(*speeds.values(), strict=True)]
    beside = {
        "ours, tokens/s": geometric_mean(speeds[metered]),
        f"{baseline_name}, tokens/s": geometric_mean(speeds[baseline]),
        "standard error": stdev(map(math.log, ratios)) / math.sqrt(pairs),
        "pairs": pairs,
    }
    return Figure(what, geometric_mean(ratios), f"of {baseline_name}", beside, GOAL)
