"""The errors that users are shown as one message, with no traceback."""

from typing import Any


class PerspectiveGapError(Exception):
    """The base of the errors that this package raises on purpose."""


class InputError(PerspectiveGapError):
    """Bad settings, data or files. The message names the cause; the exit status is 4."""


class NoAnswerError(PerspectiveGapError):
    """An item got no answer, so it is an error and never a miss."""


class RunStoppedError(NoAnswerError):
    """No other request would fare better, so the run ends. The message says why."""

    run: Any = None
    """When `evaluate` raises this, the `RunReport` of the items that were done."""


class DryRunError(NoAnswerError):
    """A dry run reached a request that is not recorded."""
