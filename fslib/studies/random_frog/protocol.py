"""What the Random Frog notebook measures, and its longer checks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from chemotools.derivative import SavitzkyGolay
from chemotools.scatter import StandardNormalVariate
from sklearn.pipeline import make_pipeline

from fslib.core.arrays import Floats, Ints
from fslib.core.ranking import best_first
from fslib.data import CORN_INSTRUMENTS, CORN_TARGETS, load_corn
from fslib.frog import CARS, PLSCV, RandomFrog

TOP = 60  # the source keeps this many channels
START, NEAR_500 = range(60), range(450, 550)
MOISTURE_PAIR = ["1908", "2108"]
_SOURCE_SETTINGS = {
    "n_iter": 100,
    "n_chains": 1,
    "max_size": None,
    "size_spread": 0.3,
    "oversampling": 3,
    "accept_worse": 0.1,
    "criterion": "coefficient",
}


@dataclass(frozen=True)
class Split:
    """Calibration samples, and test samples that no fit sees. It carries its own name."""

    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats
    wavelengths: Floats
    target: str
    instrument: str

    @property
    def name(self) -> str:
        return f"{self.target} on {self.instrument}"

    @cached_property
    def is_corn(self) -> bool:
        """Whether these are the published rows, however they were split."""
        if self.target not in CORN_TARGETS or self.instrument not in CORN_INSTRUMENTS:
            return False
        X, y, _ = load_corn(self.target, self.instrument)
        ours = np.c_[np.r_[self.X, self.X_test], np.r_[self.y, self.y_test]]
        return {row.tobytes() for row in ours} == {row.tobytes() for row in np.c_[X, y]}

    @cached_property
    def tuned_rmsep(self) -> float:
        """Of PLS on every channel, with up to 30 components and the best of four preprocessings."""
        steps = ["passthrough", StandardNormalVariate()]
        steps += [SavitzkyGolay(window_length=15, polyorder=2, deriv=order) for order in (1, 2)]
        models = [make_pipeline(step, PLSCV(30)).fit(self.X, self.y) for step in steps]
        return self.rmsep(min(models, key=lambda model: model[-1].rmsecv_.min()))

    def rmsep(self, model: Any, channels: Any = slice(None)) -> float:
        return float(np.sqrt(np.mean((model.predict(self.X_test[:, channels]) - self.y_test) ** 2)))


class _Lots:
    """Random channels for one half of a chain, drawn and used up as ``run_chain`` does it."""

    def __init__(self, random: np.random.Generator, n_channels: int, n_steps: int) -> None:
        self.random, self.n_channels, self.steps_left = random, n_channels, n_steps
        self._refill()

    def _refill(self) -> None:
        size = 16 * (self.n_channels + self.steps_left)
        self.supply = iter(self.random.integers(self.n_channels, size=size))

    def __call__(self, held: list[int], count: int) -> list[int]:
        """``count`` different channels that are not held."""
        new: list[int] = []
        while len(new) < count:
            channel = next(self.supply, None)
            if channel is None:  # fslib starts the step again
                self._refill()
                new = []
            elif channel not in held and channel not in new:
                new.append(channel)
        return new


def draws_of_fslib(
    seed: int, n_iter: int, n_initial: int, n_channels: int
) -> tuple[Ints, Iterator[tuple[float, float, _Lots]]]:
    """The random numbers behind a one-chain ``RandomFrog`` of up to 5,000 steps.

    They are the first subset and, for each step, a normal number, a uniform number and a function
    that draws new channels. With them, a walk written by hand can be compared step for step.
    """
    random = np.random.default_rng(np.random.RandomState(seed).randint(2**31 - 1))
    first = random.choice(n_channels, n_initial, replace=False)
    normal, uniform = random.standard_normal(n_iter), random.random(n_iter)

    def steps() -> Iterator[tuple[float, float, _Lots]]:
        for half in (range(n_iter // 2), range(n_iter // 2, n_iter)):
            lots = _Lots(random, n_channels, len(half))
            for step in half:
                yield normal[step], uniform[step], lots
                lots.steps_left -= 1

    return first, steps()


def top_channels(frog: RandomFrog) -> Ints:
    """The top 60, filled up with unvisited channels as in libPLS."""
    return np.flatnonzero(frog.ranking_ <= TOP)


def pls_like(frog: RandomFrog) -> PLSCV:
    return PLSCV(frog.max_components, standardize=frog.standardize)


def describe(data: Split, frog: RandomFrog, random: np.random.Generator) -> dict[str, Any]:
    """One line about a run. ``random`` draws the 60 channels that it is compared with."""

    def rmsep(channels: Ints) -> float:
        return data.rmsep(pls_like(frog).fit(data.X[:, channels], data.y), channels)

    top, probability = top_channels(frog), frog.probability_
    start, error = top[np.isin(top, START)], rmsep(top)
    return {
        "data": data.name,
        "components": frog.max_components,
        "scaled": frog.standardize,
        "Q": frog.n_initial,
        "published": data.is_corn and _SOURCE_SETTINGS.items() <= frog.get_params().items(),
        "top": top,
        "top visited": top[probability[top] > 0],
        "visited": np.count_nonzero(probability),
        "share of the top 20": probability[best_first(probability)[:20]].sum() / probability.sum(),
        "near 500": np.isin(top, NEAR_500).sum(),
        "at the start": len(start),
        "at the start, never visited": np.sum(probability[start] == 0),
        "cluster at the start": len(start) >= 10,
        "RMSEP": error,
        "R2": 1 - error**2 / data.y_test.var(),
        "against random": error / rmsep(random.choice(len(probability), TOP, replace=False)),
        "against full spectrum": error / data.tuned_rmsep,
        "kept by CV": frog.support_.sum(),
        "CV against 60": data.rmsep(frog) / error,
    }


def shared(tops: Any) -> Floats:
    """For the first and second run, the third and fourth, ...: the share of 60 that both list."""
    tops = list(tops)
    pairs = zip(tops[::2], tops[1::2], strict=False)
    return np.array([len(np.intersect1d(one, other)) / TOP for one, other in pairs])


def leading_channels(data: Split, frog: RandomFrog) -> pd.DataFrame:
    table = {
        "wavelength (nm)": data.wavelengths.round().astype(int),
        "probability": frog.probability_,
        "standard error": frog.probability_se_,
        "R-hat": frog.rhat_,
    }
    return pd.DataFrame(table).iloc[best_first(frog.probability_)]


def cars_paper(n_runs: int, random: np.random.Generator) -> tuple[float, pd.DataFrame]:
    """The CARS paper's case, moisture on m5 with all 80 samples.

    Returns the full spectrum's RMSECV, and whether each run of a selector finds the key pair.
    """
    X, y, _ = load_corn("moisture", "m5")
    pair, spectra = X.columns.isin(MOISTURE_PAIR), X.to_numpy()
    cars = CARS(resample=True, cv=10, standardize=True, random_state=random)
    frog = RandomFrog(2, n_chains=1, random_state=random)
    lines = [
        (name, model.fit(spectra, y).support_[pair].all())
        for name, model, count in [("CARS", cars, 3 * n_runs), ("Random Frog", frog, n_runs // 5)]
        for _ in range(max(count, 2))
    ]
    full = PLSCV(10, standardize=True).fit(spectra, y).rmsecv_[-1]
    return full, pd.DataFrame(lines, columns=["selector", "found"])
