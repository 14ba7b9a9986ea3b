import pytest
from project import Project
from standin import StandIn


@pytest.fixture
def project(user_folder):
    """A user's project whose runs are real pytest processes, with real litellm."""
    with StandIn(respond=None) as server:
        yield Project(user_folder, server)
