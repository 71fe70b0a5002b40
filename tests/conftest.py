import functools
import gc
import json
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """``reference("nca")`` is the content of tests/reference/nca.json."""
    folder = Path(__file__).parent / "reference"
    return functools.cache(lambda name: json.loads((folder / f"{name}.json").read_bytes()))


@pytest.fixture(scope="module", autouse=True)
def collect_garbage():
    """Or a kernel's leftover sockets would warn in a later file, where warnings are errors."""
    yield
    gc.collect()


@pytest.fixture
def ctrl_c_after():
    """By a timer's signal, since a shell's background jobs ignore the real one."""

    @contextmanager
    def interrupted(seconds):
        with pytest.raises(KeyboardInterrupt):
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 1.0)
                yield
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    yield interrupted
    signal.signal(signal.SIGVTALRM, before)


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
