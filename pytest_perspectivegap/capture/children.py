"""Pointing child processes at the recording proxy.

`os.environ` is never changed. This process's own clients read it too, and some send other requests once they find a
base URL there. So the functions that start a process are patched, and give the variables to the child alone.
"""

import contextlib
import functools
import multiprocessing.process
import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from ..wire.base_urls import PROVIDERS, endpoint_set_for, endpoints_in
from .owners import current_owner, possible_owners
from .protocol import Owner
from .proxy import shared_proxy
from .proxy_routes import ProxyRoute

_HTTP_PROXY_VARIABLES = ("http_proxy", "all_proxy")
_REAL_POPEN = subprocess.Popen
"""A test may have put a mock under that name."""
_POPEN_PARAMETERS = (
    *("args", "bufsize", "executable", "stdin", "stdout", "stderr", "preexec_fn", "close_fds", "shell", "cwd", "env"),
    *("universal_newlines", "startupinfo", "creationflags", "restore_signals", "start_new_session", "pass_fds"),
)


class ProxyAddresses:
    """The `pg_proxy` fixture: the recording proxy's addresses, for a process that outlives a test.

    That process's requests to models belong to whichever test is running, and to its `pg_agents` block if one is open.

    Example:
        @pytest.fixture(scope="session")
        def server(pg_proxy):
            with subprocess.Popen(COMMAND, env=os.environ | pg_proxy.env) as process:
                yield process
                process.terminate()
    """

    @property
    def env(self) -> dict[str, str]:
        """The variables to add to a process's environment. They lead to the endpoints that `os.environ` names now."""
        return proxy_variables(os.environ, None, Path())

    def url(self, endpoint: str) -> str:
        """Return the proxy's address for an endpoint, for a process that takes its base URL in some other way.

        Args:
            endpoint: Where the requests are to go, such as `https://openrouter.ai/api/v1`.
        """
        if not _is_http_url(endpoint):
            raise ValueError("pg_proxy.url takes an address that begins with http:// or https://")
        return shared_proxy.get().address_for(endpoint)

    def __repr__(self) -> str:
        return "<pg_proxy>"


def proxy_variables(environment: Mapping[str, str], owner: Owner | None, folder: Path) -> dict[str, str]:
    """Return the variables that point a process at the proxy, given its environment and its working folder."""
    proxy = shared_proxy.get()
    refusals = _doubtful_variables(environment, folder)
    variables = {}
    for name, endpoint in endpoints_in(environment).items():
        refusal = refusals.get(name)
        if not _is_http_url(endpoint):
            refusal = f"{name} must begin with http:// or https://, or the proxy cannot forward to it."
            endpoint = "http://invalid"
        variables[name] = proxy.address_for(endpoint, owner, refusal)

    if any(name.lower() in _HTTP_PROXY_VARIABLES for name in environment):
        # A company's proxy cannot reach this machine's loopback.
        exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
        if exempt != "*":
            exempt = f"{exempt},127.0.0.1" if exempt else "127.0.0.1"
            variables["no_proxy"] = exempt
            variables["NO_PROXY"] = exempt
    return variables


def _is_http_url(endpoint: str) -> bool:
    return re.match(r"\s*https?://[\w\[]", endpoint, re.IGNORECASE) is not None


def _doubtful_variables(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return, by variable, why the proxy must not forward to the provider's own endpoint.

    A child that loads `.env` lets our variables win. Its gateway's key and its prompts would then go to the provider.
    """
    dotenv = _dotenv_text(folder)
    refusals: dict[str, str] = {}
    for provider in PROVIDERS:
        if endpoint_set_for(provider, environment):
            continue
        names = "|".join((*provider.variables, *provider.other_variables))
        found = re.search(rf"^[ \t]*(?:export[ \t]+)?({names})[ \t]*=[ \t]*['\"]?[^\s'\"#]", dotenv, re.MULTILINE)
        if found:
            refusal = (
                f"A .env file sets {found[1]} and the environment does not, so the proxy cannot tell which endpoint "
                f"the other process means. Set {found[1]} in the environment."
            )
            refusals |= dict.fromkeys(provider.variables, refusal)
    return refusals


def _dotenv_text(folder: Path) -> str:
    """Return all the `.env` files that a child may load. python-dotenv also looks in the folders above its own."""
    folder = folder.absolute()
    paths = [folder / ".env.local", folder / ".env"]
    paths += [parent / ".env" for parent in folder.parents]
    texts = []
    for path in paths:
        with contextlib.suppress(OSError):
            texts.append(path.read_text(encoding="utf-8-sig", errors="replace"))
    return "\n".join(texts)


@contextlib.contextmanager
def patch_process_starters() -> Iterator[None]:
    """Point each process that a watched block starts at the proxy. asyncio and anyio start theirs with `Popen`."""
    base_process = multiprocessing.process.BaseProcess
    with (
        mock.patch.object(_REAL_POPEN, "__init__", _with_proxy_in_env_argument(_REAL_POPEN.__init__)),
        mock.patch.object(os, "system", _with_proxy_exported(os.system)),
        mock.patch.object(base_process, "start", _with_proxy_exported(base_process.start)),
    ):
        yield


def _variables_for_child(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """Return the variables for a process that the calling code starts: none, unless a watched block may own it."""
    owners = possible_owners(current_owner.get())
    if not any(owner.watchers for owner in owners):
        return {}
    only_owner = owners[0] if len(owners) == 1 else None
    return proxy_variables(environment, only_owner, folder)


def _with_proxy_in_env_argument(popen_init: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(popen_init)
    def start(process: subprocess.Popen[Any], /, *args: Any, **kwargs: Any) -> None:
        arguments = dict(zip(_POPEN_PARAMETERS, args, strict=False)) | kwargs
        given = arguments.get("env")
        if given is None:
            given = os.environ
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        folder = Path(os.fsdecode(arguments.get("cwd") or "."))
        variables = _variables_for_child(environment, folder)
        if not variables:
            popen_init(process, *args, **kwargs)
            return
        arguments["env"] = environment | variables
        popen_init(process, arguments.pop("args"), **arguments)
        _add_to_its_owner(process, variables)

    return start


@dataclass
class _StartedProcess:
    """A `Child` that `Popen` started."""

    process: subprocess.Popen[Any]
    routes: list[ProxyRoute]

    def unfinished_agent(self) -> str | None:
        if self.process.returncode is not None or not any(route.request_count for route in self.routes):
            return None
        from .process_table import name_if_running

        return name_if_running(self.process.pid)


def _add_to_its_owner(process: subprocess.Popen[Any], variables: Mapping[str, str]) -> None:
    owner = None
    routes = []
    for address in variables.values():
        route = shared_proxy.get().route_at(address)
        if route is not None and route.traced_to is not None:  # Those of `pg_proxy` have no owner.
            owner = route.traced_to
            routes.append(route)
    if owner is not None:
        owner.children.append(_StartedProcess(process, routes))


def _with_proxy_exported(start_process: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function that takes no environment. Its child inherits the C library's, which `os.environ` only copies."""

    @functools.wraps(start_process)
    def start(*args: Any, **kwargs: Any) -> Any:
        variables = _variables_for_child(os.environ, Path())
        if not variables:
            return start_process(*args, **kwargs)
        with _exports.holding(variables):
            return start_process(*args, **kwargs)

    return start


class _Exports:
    """Variables in the C library's environment. They stay until the last thread that needs them has its child."""

    def __init__(self) -> None:
        self._holders: list[threading.Thread] = []

    @contextlib.contextmanager
    def holding(self, variables: Mapping[str, str]) -> Iterator[None]:
        self._holders.append(threading.current_thread())
        for name, value in variables.items():
            os.putenv(name, value)
        try:
            yield
        finally:
            self._holders.remove(threading.current_thread())
            if not self._holders:
                self._restore(variables)

    def _restore(self, variables: Mapping[str, str]) -> None:
        for name in variables:
            if name in os.environ:
                os.putenv(name, os.environ[name])
            else:
                os.unsetenv(name)


_exports = _Exports()
