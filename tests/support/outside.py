"""What some tests need from outside the repository."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def unavailable(reason):
    """Skip for want of something outside the repository, unless the environment promises that it is there."""
    if os.environ.get("PERSPECTIVEGAP_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)
