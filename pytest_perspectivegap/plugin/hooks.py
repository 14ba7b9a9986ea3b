"""The hooks by which a project shapes the recordings of its own client.

Every pytest run imports this module, so the rest is imported only when a test asks for it.
"""

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ..recording.normalizing import RecordingHooks


class HookSpecs:
    """Implement these in a `conftest.py`. The nearest one to the test that returns anything but None decides."""

    @pytest.hookspec(firstresult=True)
    def pytest_perspectivegap_normalize(self, text: str) -> str | None:
        """Return a text from a request without what changes between runs, such as a timestamp.

        The result is used to find the recording, and in snapshots. The provider and the checks get the real text.
        """

    @pytest.hookspec(firstresult=True)
    def pytest_perspectivegap_ignore_host(self, host: str, port: int) -> bool | None:
        """Return True to let requests to this host go out in every mode, neither recorded nor replayed."""


def recording_hooks(test: pytest.Item) -> "RecordingHooks":
    """Return the hooks that apply to a test, as plain functions."""
    from ..recording.normalizing import RecordingHooks

    normalize_hook = test.ihook.pytest_perspectivegap_normalize
    ignore_host_hook = test.ihook.pytest_perspectivegap_ignore_host

    def normalize(text: str) -> Any:
        return normalize_hook(text=text)

    def ignore_host(host: str, port: int) -> Any:
        return ignore_host_hook(host=host, port=port)

    return RecordingHooks.of(
        normalize if normalize_hook.get_hookimpls() else None,
        ignore_host if ignore_host_hook.get_hookimpls() else None,
    )
