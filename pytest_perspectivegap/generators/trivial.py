"""The paper's trivial baselines. None calls a model."""

import random
import re

from ..benchmark.types import Brief
from .types import Generator, Model

Assignment = dict[str, list[str]]
"""The ids of the fragments that each role is given."""


def copy_all(brief: Brief, model: Model) -> Assignment:
    """Give every role every fragment."""
    fragment_ids = [fragment.id for fragment in brief.fragments]
    return dict.fromkeys(brief.roles, fragment_ids)


def at_random(brief: Brief, model: Model) -> Assignment:
    """Give each fragment to one random role. The draw is seeded by the prompt, so that a run repeats."""
    chance = random.Random(brief.prompt.encode(errors="replace"))
    assignment: Assignment = {role: [] for role in brief.roles}
    for fragment in brief.fragments:
        role = chance.choice(brief.roles)
        assignment[role].append(fragment.id)
    return assignment


def by_keyword(brief: Brief, model: Model) -> Assignment:
    """Give a role the fragments whose text holds a word of its name. The paper's baseline reads headings instead."""
    assignment = {}
    for role in brief.roles:
        assignment[role] = [fragment.id for fragment in brief.fragments if _mentions(fragment.text, role)]
    return assignment


def _mentions(text: str, role: str) -> bool:
    role_words = re.findall(r"[^\W_]{2,}", role.casefold())
    return any(word in text.casefold() for word in role_words)


BUILT_IN: dict[str, Generator] = {"copy-all": copy_all, "random": at_random, "keyword": by_keyword}
