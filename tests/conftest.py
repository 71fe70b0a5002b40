import functools
import json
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
