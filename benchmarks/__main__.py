"""``python -m benchmarks [SUITE ...]``: measure, save the results, and rewrite the pages."""

import argparse
import importlib
import json
import os
import platform
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from benchmarks import page, quality


def machine() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    processor = (model[1] if model else platform.machine()) + " with AVX-512" * ("avx512f" in text)
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn", "numba")
    )
    return (
        f"{os.cpu_count()} cores of {processor}, {platform.system()}, Python "
        f"{platform.python_version()}, {libraries}"
    )


def measure(suite: str) -> None:
    module = importlib.import_module(f"benchmarks.{suite}")
    saved: dict = {"machine": machine()}
    for kind in ("trials", "comparisons", "footprints", "profiles", "findings"):
        for result in getattr(module, kind, tuple)():
            row = {
                key: float(f"{value:.4g}") if isinstance(value, float) else value
                for key, value in asdict(result).items()
            }
            ratio = page.times(page.ratio_of(row)) if kind == "comparisons" else ""
            print(suite, *row.values(), ratio, sep=" | ", flush=True)
            saved.setdefault(kind, []).append(row)
    (page.RESULTS / f"{suite}.json").write_text(json.dumps(saved, indent=1) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(page.SUITES)}")
    for name in parser.parse_args().suites or page.SUITES:
        measure(name)
    page.write()
    quality.write()
