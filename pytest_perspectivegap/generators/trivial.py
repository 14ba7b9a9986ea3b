"""The paper's trivial baselines. None calls a model."""

import random
import re

from ..benchmark.types import Brief
from .types import Generator, Model


def copy_all(brief: Brief, model: Model) -> dict[str, list[str]]:
    """Every role gets every fragment."""
    return {role: [fragment.id for fragment in brief.fragments] for role in brief.roles}


def at_random(brief: Brief, model: Model) -> dict[str, list[str]]:
    """Each fragment goes to one random role. The draw is seeded by the prompt, so that a run repeats."""
    chance = random.Random(brief.prompt.encode(errors="replace"))
    drawn = {fragment.id: chance.choice(brief.roles) for fragment in brief.fragments}
    return {role: [fragment_id for fragment_id in drawn if drawn[fragment_id] == role] for role in brief.roles}


def by_keyword(brief: Brief, model: Model) -> dict[str, list[str]]:
    """A role gets the fragments whose text holds a word of its name. The paper's baseline reads headings instead."""

    def mentions(text: str, role: str) -> bool:
        return any(word in text.casefold() for word in re.findall(r"[^\W_]{2,}", role.casefold()))

    return {role: [each.id for each in brief.fragments if mentions(each.text, role)] for role in brief.roles}


BUILT_IN: dict[str, Generator] = {"copy-all": copy_all, "random": at_random, "keyword": by_keyword}
