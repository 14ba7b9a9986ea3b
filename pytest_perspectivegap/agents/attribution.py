"""Deciding whose each turn is, and saying why where that cannot be known."""

from collections import defaultdict
from collections.abc import Sequence

from .._support.text import excerpt, plural
from ..wire.call import text_of
from .discovery import discover_roles
from .roles import AgentRequest, Roles
from .transcript import IGNORED
from .turns import AgentTurn

_MOST_AGENTS_LISTED = 20


def attribute(turns: Sequence[AgentTurn], roles: Roles, ignore_others: bool) -> tuple[dict[AgentTurn, str], list[str]]:
    """Return each turn's role, and the problems. A turn that matches no role, or two, is given `IGNORED`."""
    discovered = {} if roles.names else _discovered(turns)
    role_of = {}
    problems = []
    unmatched = []
    ambiguous: dict[tuple[str, ...], AgentRequest] = {}
    for turn in turns:
        if discovered:
            matching = [discovered[turn]]
        else:
            matching = roles.matching(turn.request)
        role_of[turn] = IGNORED
        if len(matching) == 1:
            role_of[turn] = matching[0]

        # With no system prompt of its own, a request may be any role's.
        is_surely_ignored = ignore_others and not matching and turn.request.system
        if turn.unknown_ids and not is_surely_ignored:
            problems.append(_history_is_unknown(turn))
        elif len(matching) > 1:
            ambiguous.setdefault(tuple(matching), turn.request)
        elif not matching and not ignore_others:
            unmatched.append(turn.request)

    for names, request in ambiguous.items():
        problems.append(
            f"More than one role matches {request}: {', '.join(names)}. Give each role text that only its own "
            f"system prompt holds, or a function of the request."
        )
    if unmatched:
        problems.append(_no_role_matches(unmatched))
    return role_of, problems


def list_agents(requests: Sequence[AgentRequest]) -> str:
    """Return an indented line for each distinct agent among the requests, each after a line break."""
    names = discover_roles(requests)
    by_name: dict[str, list[AgentRequest]] = defaultdict(list)
    for request in requests:
        by_name[names[request.number]].append(request)
    lines: list[str] = []
    for name, made in by_name.items():
        if len(lines) == _MOST_AGENTS_LISTED:
            left_out = len(by_name) - len(lines)
            lines.append(f"\n  and {left_out} more")
            break
        count = plural(len(made), "request")
        lines.append(f"\n  {name}: {count}, from {made[0]}")
    return "".join(lines)


def _discovered(turns: Sequence[AgentTurn]) -> dict[AgentTurn, str]:
    """A turn that continues another at the provider, and has no system prompt of its own, keeps that one's role."""
    known = set(turns)
    parents = {}
    for turn in turns:
        own_system_prompt = text_of(turn.given.parts, "system")
        if turn.parent in known and not own_system_prompt:
            parents[turn] = turn.parent
    names = discover_roles(turn.request for turn in turns if turn not in parents)
    role_of: dict[AgentTurn, str] = {}
    for turn in turns:
        parent = parents.get(turn)
        if parent:
            role_of[turn] = role_of[parent]
        else:
            role_of[turn] = names[turn.request.number]
    return role_of


def _history_is_unknown(turn: AgentTurn) -> str:
    return (
        f"The history of {turn.request} cannot be followed. It builds on {excerpt(turn.unknown_ids[0])}, which the "
        f"provider keeps, and this test did not see all that went into it. Start the conversation inside the test, or "
        f"have the application send the history with each request."
    )


def _no_role_matches(requests: list[AgentRequest]) -> str:
    which = f"request {requests[0].number}"
    if len(requests) > 1:
        which += f" and {len(requests) - 1} more"
    return (
        f"No role matches {which}. Add a role for each agent below, as text from its prompt or a function of the "
        f'request, or pass others="ignore". If you name no role at all, they are discovered.{list_agents(requests)}'
    )
