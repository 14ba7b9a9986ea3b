"""Running a generator on one brief."""

import inspect
import threading
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from .._support.caching import once
from ..benchmark.types import Brief
from ..client.log import CallLog
from ..errors import InputError, NoAnswerError
from .loading import is_ours, users_traceback
from .types import Generator, Model

if TYPE_CHECKING:
    import asyncio

_MOST_THREADS = 1024


def generate(generator: Generator, brief: Brief, model: Model, log: CallLog) -> object:
    """Return what the generator returns, with its HTTP calls recorded. A crash is raised as `NoAnswerError`."""
    try:
        if is_ours(generator):  # Ours make no HTTP call, and vcrpy is slow to import.
            return call(generator, brief, model)
        from ..capture.own_client import capturing

        with capturing(log):
            return call(generator, brief, model)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        if type(error).__module__ in ("builtins", "_pytest.outcomes") and type(error).__name__ in ("Skipped", "Exit"):
            raise
        raise log.fault or crash(error) from None


def crash(error: BaseException) -> NoAnswerError:
    if isinstance(error, NoAnswerError | InputError):
        return NoAnswerError(str(error))
    report = users_traceback(error)
    return NoAnswerError(f"The generator raised {type(error).__name__}\n{report}")


def call(generator: Generator, brief: Brief, model: Model) -> object:
    returned = generator(brief, model)
    if not inspect.isawaitable(returned):
        return returned
    import asyncio

    result, error = asyncio.run_coroutine_threadsafe(_outcome(returned), _event_loop()).result()
    if error:
        raise error
    return result


async def _outcome(awaitable: Awaitable[object]) -> tuple[object, BaseException | None]:
    try:
        return await awaitable, None
    except BaseException as error:  # SystemExit would end the loop for every other item.
        return None, error


@once
def _event_loop() -> "asyncio.AbstractEventLoop":
    """One loop for the whole run, since a generator's async client is tied to the first loop that it meets."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
