"""``python -m benchmarks [SUITE ...]``: measure, and save the figures in benchmarks/results."""

import argparse
import importlib
import json
from dataclasses import asdict
from pathlib import Path

from benchmarks.harness import Comparison

SUITES = ("nca", "laplacian", "frog", "elm", "basis", "smoothers")
RESULTS = Path(__file__).parent / "results"


def measure(suite: str) -> None:
    module = importlib.import_module(f"benchmarks.{suite}")
    saved: dict[str, list[dict]] = {}
    for kind in ("comparisons", "footprints", "findings"):
        saved[kind] = []
        for result in getattr(module, kind, tuple)():
            row = {
                key: float(f"{value:.4g}") if isinstance(value, float) else value
                for key, value in asdict(result).items()
            }
            ratio = f"{result.ratio:.1f}x" if isinstance(result, Comparison) else ""
            print(suite, *row.values(), ratio, sep=" | ", flush=True)
            saved[kind].append(row)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{suite}.json").write_text(json.dumps(saved, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    for name in parser.parse_args().suites or SUITES:
        measure(name)
