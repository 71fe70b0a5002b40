"""``fslib predict``: from a saved calibration and a file of spectra to a folder of results."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fslib.calibration import CalibrationError, calibration_file, load_calibration
from fslib.core.spreadsheet import csv_text
from fslib.tables import TableError
from fslib.workbook.errors import Refusal, suggestion
from fslib.workbook.folder import OutputFolder
from fslib.workbook.job import RESULTS, fingerprints
from fslib.workbook.parameters import split_items

_SETTINGS = ("predict_sheet", "samples_in", "decimal", "encoding", "separator", "missing", "keep")


def predict(saved: Path, spectra: Path, given: Mapping[str, str], out: Path) -> tuple[str, Path]:
    """Write the predictions, and return what to say of them, and their path."""
    for name in given.keys() - set(_SETTINGS):
        raise Refusal(f"predict has no setting {name!r}. {suggestion(name, _SETTINGS)}")
    inputs = {"calibration": calibration_file(saved), "predict": spectra.expanduser()}
    data = fingerprints(inputs)
    reading: dict[str, Any] = {name: value or None for name, value in given.items()}
    reading |= {name: split_items(given[name]) for name in given.keys() & {"missing", "keep"}}
    try:
        calibration = load_calibration(saved)
        found = calibration.apply(inputs["predict"], reading.pop("predict_sheet", None), **reading)
    except (CalibrationError, TableError) as error:
        raise Refusal(str(error)) from None
    tables = {"new_predictions.csv": found.table, "new_errors.csv": found.errors}
    files = {
        name: csv_text(table.reset_index(allow_duplicates=True)).encode("utf-8-sig")
        for name, table in tables.items()
        if table is not None
    }
    metrics = {"new_outside": int(found.table["outside"].sum())}
    if found.validated is not None:
        metrics["validated"] = found.validated
    parameters = {name: path.name for name, path in inputs.items()} | dict(given)
    record = {"target": calibration.target, "model": calibration.model, "summary": found.summary}
    versions = {"fslib": version("fslib-workbook")}
    run = {"metrics": metrics, "parameters": parameters, "data": data, "versions": versions}
    files[RESULTS] = json.dumps(record | run, indent=1).encode() + b"\n"
    with OutputFolder(out, "predict").claimed() as folder:
        folder.write(files)
    return f"{found.summary}\n{calibration.legend}", out / "new_predictions.csv"
