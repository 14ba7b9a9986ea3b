"""Telling which role a request belongs to."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._support.text import excerpt


@dataclass(frozen=True)
class AgentRequest:
    """One request to a model, as a function that recognises a role is given it."""

    number: int
    """Its place among the test's requests to models, from 1."""
    model: str | None
    system: str
    """The system prompt or, if the request has none, that of the request which it continues at the provider."""
    tools: tuple[str, ...]
    """The names of the tools on offer."""
    text: str = field(repr=False)
    """The text of the other messages."""
    body: Mapping[str, Any] = field(repr=False)
    """The JSON that was sent."""

    def __str__(self) -> str:
        if self.system:
            return f'request {self.number} (system prompt: "{excerpt(self.system, 100)}")'
        return f'request {self.number} (no system prompt; it begins "{excerpt(self.text, 80)}")'


RoleMatcher = str | re.Pattern[str] | Callable[[AgentRequest], object]


class Roles:
    """The roles that a test named, and how each is recognised."""

    def __init__(self, matchers: Mapping[str, RoleMatcher]) -> None:
        __tracebackhide__ = True
        if not matchers:
            raise ValueError('Name at least one role, with text from its system prompt: coder="You are the coder".')
        for role, matcher in matchers.items():
            if not (isinstance(role, str) and role.strip()):
                raise TypeError(f"The name of a role must be text, and {excerpt(repr(role))} is not.")
            if not (isinstance(matcher, str | re.Pattern) or callable(matcher)):
                raise TypeError(
                    f"The role {role!r} must be given as text from its system prompt, a compiled pattern or a function "
                    f"of the request, not as {type(matcher).__name__}."
                )
            if isinstance(matcher, str) and not matcher.strip():
                raise ValueError(f"The text for the role {role!r} is empty, so it would match every request.")
        self.names = tuple(matchers)
        self._matchers = {role: _pattern(each) if isinstance(each, str) else each for role, each in matchers.items()}

    def matching(self, request: AgentRequest) -> list[str]:
        return [
            role
            for role, matcher in self._matchers.items()
            if (matcher.search(request.system) if isinstance(matcher, re.Pattern) else matcher(request))
        ]

    def mentioned_in(self, text: str) -> list[str]:
        """Return the roles whose text or pattern is anywhere in a request that cannot be read."""
        return [role for role, each in self._matchers.items() if isinstance(each, re.Pattern) and each.search(text)]


def _pattern(text: str) -> re.Pattern[str]:
    """Frameworks indent and wrap prompts, so any white space matches any other."""
    return re.compile(r"\s+".join(map(re.escape, text.split())))
