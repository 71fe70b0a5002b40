"""The ``fslib`` command."""

import signal
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from fslib import data, workbook
from fslib.workbook.catalog import FOLDER, Notebook, find, notebooks
from fslib.workbook.errors import Refusal, RunFailed
from fslib.workbook.parameters import assignments, combinations, declared, resolve

app = typer.Typer(
    help="Reproduce five experiments on feature selection and robust regression, or run their "
    "methods on your own data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="From `fslib list`, or a copy's path.")]
Settings = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", show_default=False)]
# No shell expands the tilde in --out=~/x.
_OUT = typer.Option(metavar="DIR", help="The folder for the results.", callback=Path.expanduser)
Out = Annotated[Path, _OUT]
_JOBS = typer.Option(min=1, metavar="N", help="Runs at once, a core each. [default: all cores]")
_SCHEDULER = typer.Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")
_CALIBRATION = typer.Argument(metavar="CALIBRATION", help="A run's folder or its calibration.json.")
_HANDOUT = typer.Option("--handout", help="Leave out the answers to the exercises.")


@app.command("list")
def list_notebooks(name: Annotated[str, typer.Argument(metavar="[NAME]")] = "") -> None:
    """Show the notebooks and their parameters."""
    for notebook in [find(name)] if name else notebooks():
        print(f"{notebook.name}: {notebook.title}")
        for parameter in declared(notebook).values():
            print(f"    {parameter.example:<26} {parameter.help}")
        print()


@app.command()
def run(name: Name, settings: Settings = None, out: Out = Path("result")) -> None:
    """Run one notebook and write its report."""
    given = assignments(settings)
    resolve(notebook := find(name), given)  # to refuse before the slow imports
    print(f"Report: {workbook.runs.run(notebook, given, out)}")


@app.command()
def save(
    notebook: Annotated[Path, typer.Argument(metavar="NOTEBOOK", exists=True, dir_okay=False)],
    out: Out = Path("result"),
) -> None:
    """Write the report of a notebook that has been run, without running it again."""
    print(f"Report: {workbook.saving.save(Notebook(notebook), out)}")


@app.command()
def reproduce(out: Out = Path("report")) -> None:
    """Run every study and write the scoreboard of claims."""
    print(f"Scoreboard: {workbook.runs.reproduce(out)}")


@app.command()
def sweep(
    name: Name,
    settings: Settings = None,
    out: Out = Path("sweep"),
    jobs: Annotated[int | None, _JOBS] = None,
    scheduler: Annotated[str | None, _SCHEDULER] = None,
) -> None:
    """Run a grid, such as seed=1..20 key=a,b. The same command resumes it."""
    notebook = find(name)
    grid = combinations(notebook, assignments(settings))
    print(f"Summary: {workbook.sweep.sweep(notebook, grid, out, jobs, scheduler)}")


@app.command()
def predict(
    calibration: Annotated[Path, _CALIBRATION],
    spectra: Annotated[Path, typer.Argument(metavar="FILE", help="The new spectra.")],
    settings: Settings = None,
    out: Out = Path("predictions"),
) -> None:
    """Apply a calibration that select_wavelengths saved to new spectra.

    The file is read as the calibration's was. To change that, set predict_sheet, samples_in,
    decimal, encoding, separator, missing or keep. If it has reference values, they validate the
    calibration.
    """
    summary, path = workbook.predict.predict(calibration, spectra, assignments(settings), out)
    print(f"{summary}\nPredictions: {path}")


@app.command()
def copy(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    handout: Annotated[bool, _HANDOUT] = False,
) -> None:
    """Copy the notebooks into a folder, to edit them."""
    copies = {}
    for notebook in notebooks():
        path = folder.expanduser() / notebook.path.relative_to(FOLDER)
        copies[path] = notebook.as_handout() if handout else notebook.path.read_bytes()
        if path.exists() and path.read_bytes() != copies[path]:
            raise Refusal(f"{path} differs, so nothing was copied. Choose another folder.")
    for path, content in copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    print(f"Copied {len(copies)} notebooks to {folder}")


@app.command()
def fetch() -> None:
    """Download every data set that is not here yet."""
    failed = 0
    for file in data.DOWNLOADS:
        try:
            print(data.locate(file))
        except data.DataUnavailable as error:
            print(error, file=sys.stderr)
            failed += 1
    if failed:
        raise RunFailed(f"{failed} of {len(data.DOWNLOADS)} files are missing.")


def main() -> None:
    """Exit with 2 if the request was refused, 1 if a run failed, and 130 if interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    if isinstance(sys.stdout, TextIOWrapper):  # a pipe on Windows has no letter such as Ł
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fslib")
    except (Refusal, RunFailed, OSError) as error:
        print(f"fslib: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, Refusal) else 1)
