"""``fslib predict``: from a saved calibration and a file of spectra to a folder of results."""

import json
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from fslib.calibration import CalibrationError, calibration_file, load_calibration
from fslib.core.spreadsheet import csv_text
from fslib.data import checksum
from fslib.tables import TableError
from fslib.workbook.errors import Refusal, suggestion
from fslib.workbook.folder import OutputFolder
from fslib.workbook.parameters import split_items

_SETTINGS = ("predict_sheet", "samples_in", "decimal", "encoding", "separator", "missing", "keep")


def predict(saved: Path, spectra: Path, given: Mapping[str, str], out: Path) -> tuple[str, Path]:
    """Write the predictions, and return what to say of them, and their path."""
    for name in given.keys() - set(_SETTINGS):
        raise Refusal(f"predict has no setting {name!r}. {suggestion(name, _SETTINGS)}")
    inputs = {"calibration": calibration_file(saved), "predict": spectra.expanduser()}
    for path in inputs.values():
        if not path.is_file():
            raise Refusal(f"There is no such file as {path.absolute()}.")
    reading = {
        name: split_items(value) if name in ("missing", "keep") else value or None
        for name, value in given.items()
        if name != "predict_sheet"
    }
    try:
        calibration = load_calibration(saved)
        found = calibration.apply(inputs["predict"], given.get("predict_sheet") or None, **reading)
    except (CalibrationError, TableError) as error:
        raise Refusal(str(error)) from None
    tables = {"new_predictions.csv": found.table, "new_errors.csv": found.errors}
    files = {
        name: csv_text(table.reset_index(allow_duplicates=True)).encode("utf-8-sig")
        for name, table in tables.items()
        if table is not None
    }
    record = {"target": calibration.target, "model": calibration.model, "summary": found.summary}
    metrics = {"new_outside": int(found.table["outside"].sum())}
    if found.validated is not None:
        metrics["validated"] = found.validated
    sources = {
        "metrics": metrics,
        "parameters": {name: path.name for name, path in inputs.items()} | dict(given),
        "data": {name: checksum(path) for name, path in inputs.items()},
        "versions": {"fslib": version("fslib-workbook")},
    }
    files["results.json"] = json.dumps(record | sources, indent=1).encode() + b"\n"
    with OutputFolder(out, "predict").claimed() as folder:
        folder.write(files)
    return f"{found.summary}\n{calibration.legend}", out / "new_predictions.csv"
