"""Made-up reports whose figures all follow from their traces, and ways to spoil them."""

import copy
import hashlib
import itertools
import json
import math
import re
from pathlib import Path

from support.paths import ROOT

SHARED = ROOT.parent / "shared"
TOKENS = 2560
GONE = ...  # As a value in `changed`, removes the key.

FLAT = {
    "gpu_arch": "ada",
    "gpu_model": "RTX 4090",
    "model_name": "acme/tiny-7b",
    "params_b": 7.6,
    "precision": "NF4",
    "batch_size": 1,
    "context_length": 2048,
    "energy_per_1m_tokens_mj": 3.9,
    "delta_percent": -8.3,
    "crossover_threshold_b": 5.2,
    "measurement_method": "NVML",
    "confidence_interval": [-12.5, -4.1],
    "recommendation": "quantize",
    "eco_gate": "allow_quant",
    "timestamp": "2026-06-15T10:30:00Z",
}


def trapezoids(rows):
    total = 0.0
    for (t0, p0), (t1, p1) in itertools.pairwise(rows):
        total += ((p0 + p1) / 2) * (t1 - t0)
    return total


def as_csv(rows):
    return ("t_s,power_w\n" + "".join(f"{t:.3f},{p:.3f}\n" for t, p in rows)).encode()


def proof(content):
    return {"sha256": hashlib.sha256(content).hexdigest(), "bytes": len(content)}


def changed(document, changes):
    """A copy with each "a/b/0" set, or removed if its value is GONE."""
    document = copy.deepcopy(document)
    for path, value in changes.items():
        *parents, last = [int(key) if key.isdigit() else key for key in path.split("/")]
        target = document
        for key in parents:
            target = target.setdefault(key, {}) if isinstance(target, dict) else target[key]
        if value is GONE:
            del target[last]
        else:
            target[last] = value
    return document


class Run:
    """An arm that loads at 60 W, warms up for 1 s, generates, and idles for 0.5 s."""

    def __init__(self, watts, seconds, load_s, rate_hz=10):
        start = load_s + 1
        self.seconds = seconds
        self.phases = {
            "trace_start_s": 0,
            "load_start_s": 0,
            "model_ready_s": load_s,
            "warmup_end_s": start,
            "measure_start_s": start,
            "measure_end_s": start + seconds,
            "trace_end_s": start + seconds + 0.5,
        }
        count = math.floor(self.phases["trace_end_s"] * rate_hz) + 1
        times = (round(i / rate_hz, 3) for i in range(count))
        self.rows = [
            (t, round(watts + 5 * math.sin(7 * t), 3) if load_s <= t <= start + seconds else 60)
            for t in times
        ]
        self.window = self.between(start, start + seconds)
        self.joules = trapezoids(self.window)

    def between(self, start, end):
        return [(t, watts) for t, watts in self.rows if start <= t <= end]


def energy_report(own, baseline):
    """At level B, with no traces."""
    watts = [watts for _, watts in own.window]
    return {
        "schema_version": "ecocompute-energy/1.3",
        "benchmark": "ecocompute-energy-methodology",
        "scenario": "SingleStream",
        "timestamp_utc": "2026-10-03T08:15:00Z",
        "system_under_test": {"gpu": "NVIDIA L4", "gpu_arch": "ada", "accelerator_count": 1},
        "workload": {
            "model_name": "acme/tiny-1b",
            "params_b": 1.1,
            "precision": "NF4",
            "batch_size": 1,
            "context_length": 2048,
            "decoding": "greedy",
        },
        "measurement": {
            "method": "NVML power",
            "sample_rate_hz": 10,
            "window": "generation",
            "tokens_per_run": 256,
            "iterations": 10,
            "warmup": 2,
        },
        "measurement_source": "direct-nvml",
        "software": {
            "python": "3.11.9",
            "nvidia_driver": "570.86.10",
            "packages": {"torch": "2.6.0", "transformers": "4.57.6", "bitsandbytes": "0.43.3"},
            "matches_reference_pins": True,
        },
        "thermal": {
            "mode": "cold",
            "basis": "measured",
            "warmup_runs": 2,
            "cooldown_s": 60,
            "temperature_start_c": 35,
            "temperature_end_c": 55,
            "temperature_peak_c": 56,
            "steady_state_reached": False,
            "arm_order": "counterbalanced",
        },
        "environment": {
            "gpu_uuid": "GPU-00000000-0000-0000-0000-000000000001",
            "power_limit_w": 450,
            "clocks_mhz": {"sm_start": 210, "mem_start": 405, "sm_end": 2040, "mem_end": 6250},
            "temperature_c": {"idle_before": 35},
            "clock_lock_applied": False,
            "power_lock_applied": False,
        },
        "results": {
            "basis": "measured",
            "total_energy_joules": round(own.joules, 3),
            "tokens_generated": TOKENS,
            "energy_per_token_mj": round(1000 * own.joules / TOKENS, 3),
            "fp16_energy_per_token_mj": round(1000 * baseline.joules / TOKENS, 3),
            "vs_fp16_energy_pct": round(100 * (own.joules / baseline.joules - 1), 1),
            "avg_power_watts": round(sum(watts) / len(watts), 1),
            "throughput_tokens_per_s": round(TOKENS / own.seconds, 1),
        },
    }


class Sample:
    """A report at level C. Its files are 0: the window, 1: the whole run, 2: the baseline's."""

    def __init__(self, own=None, baseline=None, rate_hz=10):
        self.own = own or Run(watts=200, seconds=8, load_s=6, rate_hz=rate_hz)
        self.baseline = baseline or Run(watts=300, seconds=6, load_s=1, rate_hz=rate_hz)
        self.untraced = changed(
            energy_report(self.own, self.baseline), {"measurement/sample_rate_hz": rate_hz}
        )
        self.files = {}
        window = self.own.window
        items = [
            self._item("primary", "window.csv", window)
            | {
                "stream": "measure_window",
                "sample_window": {"first_sample": 0, "last_sample": len(window) - 1},
                "integral": {"rule": "trapezoid-csv-v1", "value": round(self.own.joules, 6)},
            },
            self._item("primary", "run.csv", self.own.rows) | {"phases": self.own.phases},
            self._item("fp16_baseline", "fp16.csv", self.baseline.rows)
            | {"phases": self.baseline.phases},
        ]
        trace = {"format": "csv", "sample_rate_hz": rate_hz, "window": "generation", "files": items}
        self.report = self.untraced | {"power_trace": trace}

    def _item(self, role, name, rows):
        self.files[name] = as_csv(rows)
        counts = {"samples": len(rows), "dropped_samples": 0}
        return {"role": role, "file": name} | counts | proof(self.files[name])

    def write(self, folder, changes=None, name="energy.json"):
        for trace, content in self.files.items():
            write(Path(folder) / trace, content)
        return write(Path(folder) / name, changed(self.report, changes or {}))

    def write_with_window(self, folder, content):
        """With other bytes for the window's file, and an honest digest of them."""
        honest = {f"power_trace/files/0/{key}": value for key, value in proof(content).items()}
        path = self.write(folder, honest)
        write(Path(folder) / "window.csv", content)
        return path


def write(path, content):
    """Bytes and text as they are, anything else as JSON."""
    if not isinstance(content, bytes | str):
        content = json.dumps(content, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def clauses(result):
    return sorted({re.match(r"\[§(.*?)\]", line)[1] for line in result["violations"]})
