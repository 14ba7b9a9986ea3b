"""The errors that users are shown as one message, with no traceback."""


class InputError(Exception):
    """Bad options, data or files. The message names the cause; the exit status is 4."""


class NoAnswerError(Exception):
    """An item got no answer, so it is an error and never a miss."""


class RunStoppedError(NoAnswerError):
    """No other request would fare better, so the run ends."""


class DryRunError(NoAnswerError):
    """A dry run reached a request that is not recorded."""
