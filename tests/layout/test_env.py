"""Code takes the time and the variables from its Env, so that tests can replace them."""

import re

import pytest

from support.paths import ROOT

SRC = ROOT / "src"

# For each way around an Env: how it is written, and the files that say why they need it.
BYPASSES = {
    "the real clock": (
        r"SystemClock|(steady|system|high_resolution)_clock|clock_gettime|gettimeofday|std::time\("
        r"|sleep_for|sleep_until|nanosleep|usleep",
        {
            "base/clock",
            "base/env",
            "base/process/child_process",
            "load/level_driver",
            "load/stream_client",
            "api/connection",
            "api/http",
        },
    ),
    "the process's variables": (r"getenv|\benviron\b", {"base/env", "base/privacy/secrets"}),
    "an Env of its own": (
        r"Env::system\(",
        {"base/env", "base/privacy/sharing", "cli/main", "evidence/result_store"},
    ),
}


@pytest.mark.parametrize(("pattern", "allowed"), BYPASSES.values(), ids=BYPASSES)
def test_only_the_listed_files_go_around_their_env(pattern, allowed):
    users = {
        str(path.relative_to(SRC).with_suffix(""))
        for path in SRC.rglob("*.[ch]pp")
        if re.search(pattern, re.sub(r"//.*", "", path.read_text()))
    }
    assert users == allowed
