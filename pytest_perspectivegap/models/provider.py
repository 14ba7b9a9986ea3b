"""The provider process, which holds litellm.

It is a process because litellm and vcrpy both change global state. There they cannot touch the user's environment,
logging or HTTP calls, nor the user's tests theirs, and litellm's slow import runs on another core.
"""

import sys
import threading
from concurrent.futures import Future
from typing import Any

from .. import rpc
from .faults import Fault
from .options import ModelOptions, Prompt
from .pricing import Price
from .types import Completion

_BOOT = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the answers in flight are still wanted.
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # litellm's own reports of an error can hold the key.
os.environ.update(LITELLM_MODE="PRODUCTION", LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="true")
for name in ("LITELLM_DROP_PARAMS", "LITELLM_MODIFY_PARAMS"):
    os.environ.pop(name, None)
sys.path[:] = channel.receive()
import gc
gc.disable()  # The import makes a great many objects, and no garbage.
from pytest_perspectivegap.models.litellm_process import main
gc.freeze()
gc.enable()
main(channel)
"""
_GRACE = 5.0


class Provider:
    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._lock = threading.Lock()
        self._group: Any = None
        self._proxy: rpc.Proxy | None = None
        self._prices: dict[str, Price | None] = {}

    def launch(self) -> rpc.Proxy:
        """Returns at once; the first call waits for the import."""
        import execnet

        with self._lock:
            if self._proxy is None:
                self._group = execnet.Group()
                channel = self._group.makegateway(execnet.XSpec("popen//execmodel=main_thread_only")).remote_exec(_BOOT)
                channel.send([str(entry) for entry in sys.path])
                self._proxy = rpc.Proxy(channel)
            return self._proxy

    def find_key(self) -> str | None:
        return self.launch().begin("find_key", self._options).result()  # type: ignore[no-any-return]

    def price(self, model: str) -> Price | None:
        if model not in self._prices:
            self._prices[model] = self._options.price or self.launch().price(model)
        return self._prices[model]

    def complete(self, prompt: Prompt) -> Completion | Fault:
        reply: Future[Completion | Fault] = self.launch().begin("complete", self._options, prompt)
        try:
            # The client's own time-out starts again with every byte, so a trickle would never trip it.
            return reply.result(self._options.timeout + _GRACE)
        except TimeoutError:
            return Fault("passing", f"No answer within {self._options.timeout:g} s", maybe_billed=True)
        except RuntimeError as error:
            return Fault("passing", f"The response could not be read: {type(error).__name__}", maybe_billed=True)

    def close(self) -> None:
        with self._lock:
            if self._group is not None:
                self._group.terminate(timeout=0.2)
