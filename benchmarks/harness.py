"""Side-by-side timings and peak memory.

A benchmark module defines ``comparisons()`` and ``footprints()``, which yield what ``compare``
and ``footprint`` return, and may define ``findings()``, which yields ``Finding``, and ``trials()``,
which yields ``Trial``.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

_ROUNDS, _SECONDS_EACH = 7, 1.5
# On a machine that is not idle, BENCH_CLOCK=cpu gives steadier one-thread ratios.
_clock = time.process_time if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter


@dataclass(frozen=True)
class Comparison:
    job: str
    size: str
    peer: str
    ours_seconds: float
    peer_seconds: float
    target: float
    answers: str

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.ours_seconds


@dataclass(frozen=True)
class Footprint:
    job: str
    size: str
    seconds: float
    peak_mb: float
    limit_mb: float | None


@dataclass(frozen=True)
class Finding:
    """A measured result that is neither a time nor a size."""

    question: str
    measured: str
    target: str


@dataclass(frozen=True)
class Trial:
    """The quality of our answer on one task, beside that of the job's one peer.

    ``held_back`` marks a task that had no part in choosing the method's design or constants.
    """

    task: str
    measure: str
    ours: float
    peer: str
    theirs: float
    lower_is_better: bool = True
    held_back: bool = False


@dataclass(frozen=True)
class SelfTimed:
    """Returned by a peer in another process, such as R, so that its start-up does not count."""

    result: Any
    seconds: float


def compare(
    job: str,
    size: str,
    ours: Callable[[], Any],
    peer_name: str,
    peer: Callable[[], Any],
    *,
    target: float,
    answers: Callable[[Any, Any], str],
) -> Comparison:
    """Time both on one BLAS thread, taking turns, and keep the best time of each.

    ``answers`` gets the two results and says in a few words how they compare. Each side runs
    until it has had seven turns or 1.5 s, and ours at least twice, so that a first call's
    compilation does not count; warm up a slow peer that compiles on a tiny input beforehand.
    """
    times: tuple[list[float], list[float]] = ([], [])
    results: list[Any] = [None, None]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(_ROUNDS):
            for side, (run, least) in enumerate([(ours, 2), (peer, 1)]):
                if len(times[side]) < least or sum(times[side][least - 1 :]) < _SECONDS_EACH:
                    results[side], seconds = timed(run)
                    times[side].append(seconds)
    return Comparison(job, size, peer_name, min(times[0]), min(times[1]), target, answers(*results))


def footprint(
    job: str, size: str, work: Callable[[], Any], limit_mb: float | None = None
) -> Footprint:
    """Time and peak resident memory of a new process, with its imports and data, doing ``work``.

    ``work`` must pickle: a module-level function or a partial of one. Import peers inside the
    functions that use them, so that they do not count.
    """
    return Footprint(job, size, *in_a_new_process(partial(_measure, work)), limit_mb)


def in_a_new_process(work: Callable[[], Any]) -> Any:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work).result()


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    start = _clock()
    result = run()
    seconds = _clock() - start
    return (result.result, result.seconds) if isinstance(result, SelfTimed) else (result, seconds)


def _measure(work: Callable[[], Any]) -> tuple[float, float]:
    with threadpool_limits(1):
        _, seconds = timed(work)
    if sys.platform != "linux":
        return seconds, float("nan")
    # Not ru_maxrss, which a child inherits from its parent.
    status = Path("/proc/self/status").read_text()
    return seconds, int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
