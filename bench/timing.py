"""Timing runtimes in turns, so that a change in the machine's speed falls on all alike."""

import statistics
import time

from runtimes import Run
from workloads import Feeds

TURN_SECONDS = 0.4
LEAST_RUNS = 2
NAP_SECONDS = 0.02
MOST_NAPS = 100


def wait_until_idle() -> None:
    """A runtime's workers spin on after a run, and would take the cores from the next one."""
    for _ in range(MOST_NAPS):
        before = time.process_time()
        time.sleep(NAP_SECONDS)
        if time.process_time() - before < NAP_SECONDS / 20:
            return
    raise RuntimeError("some runtime's threads never rest, so no timing would be fair")


def repeat(run: Run, feeds: Feeds, seconds: float, least: int = LEAST_RUNS) -> list[float]:
    """The milliseconds of each run, for about so long."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < least:
        run(feeds)
        times.append((time.perf_counter() - start) * 1000)
    return times


def median_times(runs: list[Run], feeds: Feeds, rounds: int, seconds: float = TURN_SECONDS) -> list[float]:
    """Each round gives every runtime a turn, and starts with another one."""
    times: list[list[float]] = [[] for _ in runs]
    for first in range(rounds):
        for turn in range(len(runs)):
            index = (first + turn) % len(runs)
            wait_until_idle()
            repeat(runs[index], feeds, seconds / 4, least=1)
            times[index] += repeat(runs[index], feeds, seconds)
    return [statistics.median(samples) for samples in times]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(title: str, first: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(first, *columns)
    print_row("---", *["--:"] * len(columns))
