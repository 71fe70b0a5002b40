"""``read_table`` beside pandas, which is told the decimal mark and the id column."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import Comparison, Footprint, compare, footprint
from fslib import read_table


def samples(n: int, p: int, spectra: bool = False) -> pd.DataFrame:
    """Ids, inputs and a target ``y``: smooth, noisy spectra, or a table with a category."""
    random = np.random.default_rng(0)
    if spectra:
        amounts, axis = random.random((n, 9)), np.linspace(0, 1, p)
        peaks = np.exp(-(((axis - random.random((9, 1))) / 0.06) ** 2))
        table = pd.DataFrame(
            amounts @ peaks + random.normal(0, 0.003, (n, p)), columns=900 + np.arange(p)
        )
        y = amounts[:, 0] + random.normal(0, 0.01, n)
    else:
        table = pd.DataFrame(random.normal(size=(n, p - 1))).add_prefix("x")
        y = (
            np.sin(2 * table["x0"])
            + table["x1"] * table["x2"]
            + table["x3"]
            + random.normal(0, 0.3, n)
        )
        table["site"] = random.choice(["north", "south", "coast"], n)
    return table.assign(y=y).round(5).set_axis(pd.Index([f"s{i}" for i in range(n)], name="id"))


def comparisons() -> Iterator[Comparison]:
    def same(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
        ours, theirs = (
            ours.select_dtypes("number"),
            theirs.drop(columns="y").select_dtypes("number"),
        )
        return "equal numbers" if np.array_equal(ours, theirs) else "DIFFERENT"

    with TemporaryDirectory() as folder:
        for n, p, suffix in [
            (1000, 50, "csv"),
            (100_000, 50, "csv"),
            (300, 2000, "csv"),
            (300, 2000, "xlsx"),
        ]:
            path, table = Path(folder, f"table.{suffix}"), samples(n, p, spectra=p > n)
            if suffix == "csv":
                table.to_csv(path, sep=";", decimal=",")
                csv = partial(pd.read_csv, path, decimal=",", index_col=0)
                peers = {
                    "pandas, finding the separator": partial(csv, sep=None, engine="python"),
                    "pandas, told the separator": partial(csv, sep=";"),
                }
            else:
                table.to_excel(path)
                peers = {"pandas": partial(pd.read_excel, path, index_col=0, engine="calamine")}
            ours, size = partial(_inputs, path), f"{n:,} x {p:,} {suffix}"
            for name, peer in peers.items():
                yield compare("read_table", size, ours, name, peer, target=1, answers=same)


def footprints() -> Iterator[Footprint]:
    with TemporaryDirectory() as folder:
        for n in (20_000, 200_000):
            samples(n, 50).to_csv(path := Path(folder, "table.csv"))
            yield footprint("read_table", f"{n:,} x 50 csv", partial(_inputs, path))


def _inputs(path: Path) -> pd.DataFrame:
    return read_table(path, "y").X
