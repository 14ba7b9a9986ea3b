"""The roles that a test names, and telling which of them a request belongs to."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._support.text import excerpt


@dataclass(frozen=True)
class AgentRequest:
    """One request to a model, as a function that recognises a role is given it.

    Example:
        pg_agents(router=lambda request: "route" in request.tools)
    """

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
    first_message: str = field(default="", repr=False)
    """The user message with which the conversation began."""

    def __str__(self) -> str:
        return f"request {self.number} ({self.describe_prompt()})"

    def describe_prompt(self) -> str:
        """Quote the start of the text by which the request's role can be recognised."""
        if self.system:
            return f'system prompt: "{excerpt(self.system, 100)}"'
        opening = excerpt(self.first_message or self.text, 80)
        return f'no system prompt; it begins "{opening}"'


_PatternOrFunction = re.Pattern[str] | Callable[[AgentRequest], object]
RoleMatcher = str | _PatternOrFunction
"""How a role is recognised: by text or a pattern in its system prompt, or by a function that returns a true value."""


class Roles:
    """The roles that a test named, and how each is recognised. With no names, the roles are to be discovered."""

    def __init__(self, matchers: Mapping[str, RoleMatcher]) -> None:
        __tracebackhide__ = True
        self.names = tuple(matchers)
        self._matchers: dict[str, _PatternOrFunction] = {}
        for role, matcher in matchers.items():
            _check_role(role, matcher)
            if isinstance(matcher, str):
                # Frameworks indent and wrap prompts, so any white space matches any other.
                words = [re.escape(word) for word in matcher.split()]
                matcher = re.compile(r"\s+".join(words))
            self._matchers[role] = matcher

    def matching(self, request: AgentRequest) -> list[str]:
        """Return the roles that match a request. The caller reports a request that has none, or several."""
        # The later messages are not searched, since they may quote another agent's prompt.
        prompt = request.system or request.first_message
        roles = []
        for role, matcher in self._matchers.items():
            if isinstance(matcher, re.Pattern):
                matches = bool(matcher.search(prompt))
            else:
                matches = bool(matcher(request))
            if matches:
                roles.append(role)
        return roles

    def any_is_mentioned_in(self, text: str) -> bool:
        """Say whether any role's text or pattern is in `text`. It serves for a request in an unknown protocol."""
        for matcher in self._matchers.values():
            if isinstance(matcher, re.Pattern) and matcher.search(text):
                return True
        return False


def _check_role(role: object, matcher: object) -> None:
    __tracebackhide__ = True
    if not (isinstance(role, str) and role.strip()):
        raise TypeError(f"The name of a role must be text, and {excerpt(repr(role))} is not.")
    if not (isinstance(matcher, str | re.Pattern) or callable(matcher)):
        raise TypeError(
            f"The role {role!r} must be given as text from its system prompt, a compiled pattern or a function "
            f"of the request, not as {type(matcher).__name__}."
        )
    if isinstance(matcher, str) and not matcher.strip():
        raise ValueError(f"The text for the role {role!r} is empty, so it would match every request.")
