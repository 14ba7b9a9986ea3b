"""Running a generator on one brief."""

import inspect
import threading
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from .._support.caching import once
from ..benchmark.types import Brief
from ..client.log import CallLog
from ..errors import InputError, NoAnswerError
from .loading import is_built_in_generator, users_traceback
from .types import Generator, Model

if TYPE_CHECKING:
    import asyncio

_MOST_THREADS = 1024


def generate(generator: Generator, brief: Brief, model: Model, log: CallLog) -> object:
    """Return what the generator returns, with its HTTP calls recorded. A crash is raised as `NoAnswerError`."""
    try:
        if is_built_in_generator(generator):  # These make no HTTP call, and vcrpy is slow to import.
            return call_generator(generator, brief, model)
        from ..capture.own_client import capturing

        with capturing(log):
            return call_generator(generator, brief, model)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if _is_pytest_skip_or_exit(error):
            raise
        # A call that got no answer is the cause of whatever the generator raised after it.
        raise log.fault or error_for_crash(error) from None


def error_for_crash(error: BaseException) -> NoAnswerError:
    """Return the item's error for an exception that a generator raised."""
    if isinstance(error, NoAnswerError | InputError):
        return NoAnswerError(str(error))
    return NoAnswerError(f"The generator raised {type(error).__name__}\n{users_traceback(error)}")


def call_generator(generator: Generator, brief: Brief, model: Model) -> object:
    """Call a generator, and wait for its result if it is async."""
    returned = generator(brief, model)
    if not inspect.isawaitable(returned):
        return returned
    import asyncio

    future = asyncio.run_coroutine_threadsafe(_result_or_error(returned), _event_loop())
    result, error = future.result()
    if error:
        raise error
    return result


def _is_pytest_skip_or_exit(error: BaseException) -> bool:
    # By name, since `evaluate` does not import pytest. pytest gives `Skipped` the module `builtins`.
    error_type = type(error)
    return error_type.__module__ in ("builtins", "_pytest.outcomes") and error_type.__name__ in ("Skipped", "Exit")


async def _result_or_error(awaitable: Awaitable[object]) -> tuple[object, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:  # SystemExit would end the loop for every other item.
        return None, error


@once
def _event_loop() -> "asyncio.AbstractEventLoop":
    """Return the one loop of all async generators, since an async client is tied to the first loop that it meets."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
