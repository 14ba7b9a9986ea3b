"""Sorting requests into roles when the test has named none, and giving each role a name.

In doubt, two requests get two roles, and neither gets the plain name. A check of that name is then an error, where
one role for both might have let a leak pass. Nothing here depends on the order of the requests.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache

from .prompt_titles import VARIABLE, main_words, name_in_heading, titles_in, without_variables
from .roles import AgentRequest

_OPENING_WORDS = 12
"""How much of a first message may stand for its template, at the most."""

_GENERIC_PROMPT_WORDS = 8
"""A system prompt with no title and no more words than this, such as "Be brief.", may serve many agents."""

_END_OF_OPENING = re.compile(r"[:\n]|[.!?](?:\s|$)")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+")


@dataclass(frozen=True, order=True)
class _Profile:
    """What a request shows of its agent, less all that may change from one request to the next."""

    titles: tuple[str, ...]
    instructions: str
    tools: tuple[str, ...]
    heading: str = field(default="", compare=False)
    """It may name an agent that has no title. It tells none apart, since many may share "# Company handbook"."""

    @property
    def is_generic(self) -> bool:
        word_count = len(self.instructions.split())
        return not self.titles and word_count <= _GENERIC_PROMPT_WORDS


def discover_roles(requests: Iterable[AgentRequest]) -> dict[int, str]:
    """Return the name of each request's role, by the request's number."""
    read_prompt = cache(_read_system_prompt)  # Most requests repeat an earlier one's.
    profiles = {}
    for request in requests:
        if request.system:
            titles, instructions = read_prompt(request.system)
        else:
            titles, instructions = _read_first_message(request)
        tools = tuple(sorted(set(request.tools)))
        heading = name_in_heading(request.system)
        profiles[request.number] = _Profile(titles, instructions, tools, heading)
    agent_of = _merge(set(profiles.values()))
    agents = sorted(set(agent_of.values()))
    names = _names(agents)
    name_by_number = {}
    for number, profile in profiles.items():
        agent = agent_of[profile]
        name_by_number[number] = names[agent]
    return name_by_number


def _read_system_prompt(prompt: str) -> tuple[tuple[str, ...], str]:
    titles = titles_in(prompt)
    instructions = without_variables(prompt)
    if titles:
        # The title already tells agents apart, so a customer's name, and all after a label, can be taken for data.
        instructions = _PROPER_NAME.sub(VARIABLE, instructions)
        instructions = instructions.partition(": ")[0]
    return titles, instructions


def _read_first_message(request: AgentRequest) -> tuple[tuple[str, ...], str]:
    """With no system prompt, the first message is a template around the task, or else only the user's words."""
    message = request.first_message.strip()
    opening = _END_OF_OPENING.split(message, maxsplit=1)[0]
    titles = titles_in(opening)
    if request.tools and not titles:
        return (), ""
    words = without_variables(opening).split()
    return titles, " ".join(words[:_OPENING_WORDS])


def _merge(profiles: set[_Profile]) -> dict[_Profile, _Profile]:
    """Return, for each profile, the one that stands for its agent."""
    by_prompt: dict[_Profile, list[_Profile]] = defaultdict(list)
    shortest = None
    for profile in sorted(profiles):  # In this order, a prompt follows the one that it extends.
        if shortest is None or not _has_the_prompt_of(profile, shortest):
            shortest = profile
        by_prompt[shortest].append(profile)

    agent_of = {}
    for shortest, alike in by_prompt.items():
        tool_sets = {frozenset(profile.tools) for profile in alike}
        for profile in alike:
            tools = profile.tools
            if not profile.is_generic:
                tools = _full_tool_set(frozenset(tools), tool_sets)
            agent_of[profile] = replace(shortest, tools=tools)
    return agent_of


def _has_the_prompt_of(profile: _Profile, other: _Profile) -> bool:
    if profile.titles != other.titles:
        return False
    if profile.titles:  # An application may append context to an agent's prompt.
        return profile.instructions.startswith(other.instructions)
    return profile.instructions == other.instructions


def _full_tool_set(tools: frozenset[str], tool_sets: set[frozenset[str]]) -> tuple[str, ...]:
    """Return the one set that holds these tools, if there is one. An agent may lose its tools for its last turn."""
    holders = [tool_set for tool_set in tool_sets if tools <= tool_set]
    largest = max(holders, key=len)
    if all(holder <= largest for holder in holders):
        return tuple(sorted(largest))
    return tuple(sorted(tools))


def _names(agents: list[_Profile]) -> dict[_Profile, str]:
    by_plain_name: dict[str, list[_Profile]] = defaultdict(list)
    for agent in agents:
        by_plain_name[_plain_name(agent)].append(agent)

    names = {}
    taken = set(by_plain_name)
    for plain_name, namesakes in by_plain_name.items():
        if len(namesakes) == 1:
            names[namesakes[0]] = plain_name
            continue
        for agent, own_word in zip(namesakes, _own_words(namesakes), strict=True):
            name = f"{plain_name}_{own_word or 1}"
            number = 1
            while name in taken:
                number += 1
                name = f"{plain_name}_{number}"
            taken.add(name)
            names[agent] = name
    return names


def _plain_name(agent: _Profile) -> str:
    if agent.titles:
        return agent.titles[0]
    if agent.heading:
        return agent.heading
    words = main_words(agent.instructions)
    if words:
        return "_".join(words[:3])
    if agent.tools:
        words = main_words(agent.tools[0])
        return "_".join([*words, "agent"])
    return "assistant"


def _own_words(namesakes: list[_Profile]) -> list[str | None]:
    """Return, for each agent, the first word of its prompt or its tools that none of the others has."""
    vocabularies = []
    agents_with_word: Counter[str] = Counter()
    for agent in namesakes:
        texts = [*agent.titles, agent.instructions, *agent.tools]
        words = main_words(" ".join(texts))
        vocabularies.append(words)
        agents_with_word.update(set(words))
    own_words = []
    for words in vocabularies:
        own = [word for word in words if agents_with_word[word] == 1]
        own_words.append(own[0] if own else None)
    return own_words
