import os
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip for want of something outside the repository, unless the environment promises that it is there."""
    (pytest.fail if os.environ.get("PERSPECTIVEGAP_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The benchmark's released files and the reference's outputs, which this repository must not hold."""
    if not (SHARED / "official").is_dir():
        unavailable("needs the benchmark's files in ../shared")
    return SHARED
