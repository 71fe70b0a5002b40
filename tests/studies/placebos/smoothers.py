"""The rules on smoothers, for broken smoothers, wrong printed values and shuffled data."""

import numpy as np
import pandas as pd

from fslib import AdditiveClassifier, NaturalSpline, SmoothingSpline, WaveletShrinkage
from fslib.data import load
from fslib.studies.smoothers import claims, protocol
from fslib.workbook.catalog import find
from fslib.workbook.parameters import resolve

DEFAULT = resolve(find("smoothers"), {})


def misses(models, **options):
    return protocol.squared_misses(models, protocol.book_curve, DEFAULT["n_samples"], 0, **options)


def shuffled_vowels():
    """The smoothed model stands in for the slow raw one too, on that one's share of the splits."""
    X, sound, _ = load("phoneme")
    two, rng, rows = sound.isin(["aa", "ao"]), np.random.default_rng(0), []
    X = X[two].to_numpy() @ NaturalSpline(12).fit_transform(np.arange(1.0, 257)[:, None])
    y = rng.permutation(sound[two] == "aa")
    for _ in range(DEFAULT["n_splits"]):
        train = rng.permutation(len(y)) < 1000
        wrong = AdditiveClassifier(df=1).fit(X[train], y[train]).predict(X) != y
        rows.append({"train": wrong[train].mean(), "test": wrong[~train].mean()})
    rates = pd.DataFrame(rows)
    return rates.add_prefix("smooth_").join(rates[: len(rates) // 4].add_prefix("raw_"))


def judged():
    # A spline that mistakes 9 df for a line.
    three = {5: SmoothingSpline(df=5), 9: SmoothingSpline(df=2), 15: SmoothingSpline(df=15)}
    ends = {name: WaveletShrinkage(boundary=name) for name in ("periodic", "reflect")}
    teens, change, _ = load("bone")
    swapped = teens.assign(gender=np.where(teens["gender"] == "male", "female", "male"))
    position, signal, _ = load("nmr")
    spline = SmoothingSpline().fit(position, signal).predict(position)
    unshrunk = {"wavelets": signal.to_numpy(), "spline": spline}
    return [
        claims.best_df(misses(three, random_points=100)),
        claims.smooth_truth(misses({"spline": SmoothingSpline(df=2)} | ends)),
        *claims.bone(protocol.bone_curves(swapped, change, 2 * protocol.BOOK_PENALTY)),
        claims.phoneme(shuffled_vowels()),
        claims.localised(claims.detail(signal.to_numpy(), unshrunk)),
    ]
