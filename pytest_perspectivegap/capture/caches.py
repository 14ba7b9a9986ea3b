"""Noticing frameworks' response caches. A request that a cache answers is never sent, so its leak is never seen.

No framework is imported here. Each is patched if the application has imported it, or as soon as it does.
"""

import contextlib
import functools
import importlib.abc
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
from unittest import mock

from .owners import current_owner, possible_owners

_DSPY = "dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=False)"
_LANGCHAIN = "langchain_core.globals.set_llm_cache(None)"
_LANGCHAIN_MODEL = "cache=False in the model's constructor"
_LITELLM = "litellm.cache = None"


def _problem(framework: str, remedy: str) -> str:
    return (
        f"{framework}'s response cache is on, and a request that it answers is never sent, so it cannot be watched. "
        f"Turn it off in the test, with {remedy}"
    )


def global_caches() -> list[str]:
    """Return a problem for each cache that is switched on for a whole framework."""
    problems = []
    # Through `vars`, since asking these modules for an attribute can start imports.
    litellm = sys.modules.get("litellm")
    if litellm and vars(litellm).get("cache") is not None:
        problems.append(_problem("litellm", _LITELLM))
    langchain = sys.modules.get("langchain_core.globals")
    if langchain and langchain.get_llm_cache() is not None:
        problems.append(_problem("LangChain", _LANGCHAIN))
    return problems


def _dspy_lookup(cache: Any) -> list[str]:
    # DSPy's cache is on from the start, but only a model that has cache=True looks there.
    if cache.enable_memory_cache or cache.enable_disk_cache:
        return [_problem("DSPy", _DSPY)]
    return []


def _langchain_call(model: Any) -> list[str]:
    if model.cache is None or isinstance(model.cache, bool):
        return global_caches()
    return [_problem("LangChain", _LANGCHAIN_MODEL)]


def _litellm_lookup(cache: Any) -> list[str]:
    return [_problem("litellm", _LITELLM)]


@dataclass(frozen=True)
class _Probe:
    """Methods of a framework's class whose call may mean that a cache is in use."""

    class_name: str
    methods: tuple[str, ...]
    problems_of: Callable[[Any], list[str]]
    """Takes the object whose method is called."""


_PROBES = {
    "dspy.clients.cache": _Probe("Cache", ("get",), _dspy_lookup),
    "langchain_core.language_models.chat_models": _Probe("BaseChatModel", ("generate", "agenerate"), _langchain_call),
    "langchain_core.language_models.llms": _Probe("BaseLLM", ("generate", "agenerate"), _langchain_call),
    "litellm.caching.caching": _Probe("Cache", ("get_cache", "async_get_cache"), _litellm_lookup),
}


@contextlib.contextmanager
def patch_caches() -> Iterator[None]:
    """Report each use of a known cache to the watched block that made it."""
    with contextlib.ExitStack() as patches:
        for name in _PROBES:
            if name in sys.modules:
                _add_probe(sys.modules[name], _PROBES[name], patches)
        finder = _ProbingFinder(patches)
        sys.meta_path.insert(0, finder)
        try:
            yield
        finally:
            with contextlib.suppress(ValueError):  # The application has replaced the list.
                sys.meta_path.remove(finder)


def _add_probe(module: ModuleType, probe: _Probe, patches: contextlib.ExitStack) -> None:
    probed_class = getattr(module, probe.class_name, None)
    for name in probe.methods:
        if hasattr(probed_class, name):
            patches.enter_context(mock.patch.object(probed_class, name, _probed(getattr(probed_class, name), probe)))


def _probed(method: Callable[..., Any], probe: _Probe) -> Callable[..., Any]:
    @functools.wraps(method)
    def probed(instance: Any, *args: Any, **kwargs: Any) -> Any:
        for problem in probe.problems_of(instance):
            for owner in possible_owners(current_owner.get()):
                owner.report_unseen(problem)
        return method(instance, *args, **kwargs)

    return probed


class _ProbingFinder(importlib.abc.MetaPathFinder):
    """Adds the probe to a module that is first imported inside a block."""

    def __init__(self, patches: contextlib.ExitStack) -> None:
        self._patches = patches

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _PROBES:
            return None
        for finder in sys.meta_path:
            spec = None if finder is self else finder.find_spec(name, path, target)
            if spec is not None and spec.loader is not None:
                spec.loader = _ProbingLoader(spec.loader, self._patches)
                return spec
        return None


class _ProbingLoader(importlib.abc.Loader):
    def __init__(self, loader: importlib.abc.Loader, patches: contextlib.ExitStack) -> None:
        self._loader = loader
        self._patches = patches

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__spec__.loader = self._loader
        module.__loader__ = self._loader
        self._loader.exec_module(module)
        _add_probe(module, _PROBES[module.__name__], self._patches)
