"""Where the data files are: in the package, in a folder of the user's, or to be downloaded."""

import hashlib
import os
import time
import warnings
from http.client import IncompleteRead
from pathlib import Path

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")  # a text bar serves as well
    import pooch

BUNDLE = Path(__file__).parent / "bundle"
_PAUSES = (1.0, 3.0, 9.0)  # seconds before each further try
_TIMEOUT = 15  # seconds of silence

_GITHUB = "https://raw.githubusercontent.com/"
_SKFEATURE = "jundongl/scikit-feature/48cffad4e88ff4b9d2f1c7baffb314d1b3303792/skfeature/data/"
_ESL = "cran/ElemStatLearn/253e54016d004ac67879b594311651be3debbed4/data/"
_ASPLINE = "cran/aspline/baa9ed3cfb24eb6d3b8b29dbb476cd3ac92ebf44/data/"
_CORN = "ryuzakyl/data-bloodhound/ae0413e748e55a0d2dbae35bbe96a672f313a64b/datasets/nir_corn/data/"

# file: (folder on GitHub, SHA-256)
DOWNLOADS = {
    "madelon.mat": (_SKFEATURE, "7dc9c9ff8d902651948e2df7f9cb6ed38c5d91e4c4159914cecb1ddbc7def12c"),
    "Isolet.mat": (_SKFEATURE, "ea73c69b1342a7def8199458e53a70307a83d557eceb2579863dda57c3ccd2b1"),
    "COIL20.mat": (_SKFEATURE, "4595ebdda07f47b0eb014fcfaddc22b452f9aed9c1d9261a0d5bc336c1ee1344"),
    "zip.train.RData": (_ESL, "68cc11b888f8f199b91500818358855ef352dc7f7cb0f599f4a3323fae4eef8b"),
    "zip.test.RData": (_ESL, "dd652f33aa679d1a71662a0df49b75dac30b616dac1a51c353fd21109301782a"),
    "phoneme.RData": (_ESL, "4dea961c4450d436210417f01c8d12fa94e3ab4506bdd5680e0e976e1be4285c"),
    "bone.RData": (_ESL, "23181b1d1814dc7c4019e286c517b64da56edc5da978953656bc09e3773b2f6a"),
    "mixture.example.RData": (
        _ESL,
        "eb4bc73d0d7668959a3db2f487d72f064ac2fe4f037908ac32853624cb821c8d",
    ),
    "nmr.rda": (_ASPLINE, "229ce57b48bd01a8120cb7eb0364869f4a06a694ce51ba98b2fa46617745c7de"),
    "corn.mat": (_CORN, "e28fd4be274a54ca57b1f2c67ef5a8bf4981f8314bcc73e4c64836fe658c46b5"),
}

HOW_TO_GET = (
    "Run `fslib fetch` with a network connection, or set FSLIB_DATA to a folder that holds "
    "the files."
)


class DataUnavailable(OSError):
    """A data file is not on this machine and could not be downloaded."""


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(file: str) -> Path:
    """The path of an intact copy of a data file, downloaded first if need be."""
    if file not in DOWNLOADS:
        return BUNDLE / file
    address, expected = DOWNLOADS[file]
    # Downloads go to the cache only: FSLIB_DATA is the user's, and may be read-only.
    cache = pooch.os_cache("fslib")
    reason = "is not on this machine"
    for path in (Path(os.environ.get("FSLIB_DATA") or cache) / file, cache / file):
        if path.is_file():
            if checksum(path) == expected:
                return path
            reason = f"in {path.parent} is damaged (wrong checksum)"
    if os.environ.get("FSLIB_OFFLINE", "0") not in ("", "0"):
        raise DataUnavailable(f"{file} {reason}, and FSLIB_OFFLINE forbids downloading it.")
    try:
        return _download(_GITHUB + address + file, expected, cache / file)
    except OSError as error:
        cause = f"HTTP status {status}" if (status := _status(error)) else type(error).__name__
        failure = f"its download failed ({cause})"
    except ValueError:
        failure = "its download had the wrong checksum and was discarded"
    raise DataUnavailable(f"{file} {reason}, and {failure}.")


def _download(url: str, expected: str, path: Path) -> Path:
    for pause in (*_PAUSES, None):
        try:
            downloader = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT)
            pooch.retrieve(url, expected, path.name, path.parent, downloader=downloader)
            break
        except OSError as error:
            if pause is None or not _may_pass(error):
                raise
            time.sleep(pause)
    path.chmod(0o644)  # it came as a temporary file, which only its owner may read
    return path


def _may_pass(error: BaseException) -> bool:
    """Whether the server was busy or the line broke. With no network at all, waiting is no use."""
    if _status(error) == 429 or _status(error) >= 500:
        return True
    if isinstance(error, ConnectionResetError | TimeoutError | IncompleteRead):
        return True
    return error.__context__ is not None and _may_pass(error.__context__)  # requests wraps them


def _status(error: BaseException) -> int:
    return getattr(getattr(error, "response", None), "status_code", 0)
