"""Settings for the tests and the notebook checks alike."""

import os

import pytest

from fslib.data import HOW_TO_GET, missing
from fslib.workbook.catalog import Notebook

os.environ |= {
    "FSLIB_OFFLINE": "1",
    "FSLIB_PROGRESS": "0",
    "JUPYTER_PREFER_ENV_PATH": "1",
    "SCIPY_ARRAY_API": "1",  # or one of scikit-learn's estimator checks skips itself
    # Test files run side by side, each on one core.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def _needed_by(cell, notebook):
    """If a notebook tags the cells that need downloads, the others are checked without them."""
    cells = notebook.document["cells"]
    tags = {tag for each in cells for tag in each["metadata"].get("tags", ())}
    if "downloads" in tags and "downloads" not in cell.metadata.get("tags", ()):
        return []
    return notebook.data_sets


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    needed = [name for marker in item.iter_markers("downloads") for name in marker.args]
    if item.path.suffix == ".ipynb":
        needed = _needed_by(item.cell, Notebook(item.path))
    if absent := missing(*needed):
        pytest.skip(f"needs the data sets {', '.join(absent)}. {HOW_TO_GET}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Under CI a skip is a failure. {report.longrepr[-1]}"
    return report
