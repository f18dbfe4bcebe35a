"""Whole measurements that tests in several folders read."""

from support.sharing import measure_once


def protocol_session(tmp_path_factory):
    """The protocol's own workload, four repeats. NF4 draws 19% less for 44% longer."""

    def scenario(measure, worker, _gpu):
        worker.arm(load_s=0.15, perplexity_s=0.1)
        worker.arm("FP16", watts=200, tokens_per_s=4320)
        worker.arm("NF4", watts=162, tokens_per_s=3000)
        protocol_defaults = dict.fromkeys(["tokens", "iterations", "warmup", "repeats", "cooldown"])
        return measure(**protocol_defaults)

    return measure_once(tmp_path_factory, "protocol", scenario)


def sensorless_session(tmp_path_factory):
    """No sensor, two repeats. Q4_0 is twice as fast."""

    def scenario(measure, worker, _gpu):
        worker.arm("FP16", tokens_per_s=50)
        worker.arm("Q4_0", tokens_per_s=100, perplexity=11, weight_bytes=600_000_000)
        return measure(precision="Q4_0", tokens=20, repeats=2, cooldown=None)

    return measure_once(tmp_path_factory, "sensorless", scenario, with_gpu=False)
