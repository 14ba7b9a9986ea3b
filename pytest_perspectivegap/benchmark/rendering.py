"""From a scenario to an evaluation at a seed, as the reference does it."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .instructions import own_frames
from .types import Evaluation, Fragment, FragmentSource, Scenario


def render(scenario: Scenario, seed: int, distractors: Sequence[str]) -> Evaluation:
    """Add these distractor texts, shuffle and relabel."""
    texts = {fragment.id: fragment.text for fragment in scenario.fragments}
    first_free = max(int(source_id[1:]) for source_id in texts) + 1
    added = {f"f{number}": text for number, text in enumerate(distractors, first_free)}
    texts |= added
    shown = {source_id: f"f{place}" for place, source_id in enumerate(shuffled(texts, seed), 1)}
    key = replace(scenario.key, distractor_ids=tuple(added)).relabelled(shown)
    fragments = tuple(Fragment(new, texts[source_id]) for source_id, new in shown.items())
    frames = scenario.frames or own_frames(scenario.background, scenario.roles)
    sources = {new: FragmentSource(source_id, scenario.labels.get(source_id)) for source_id, new in shown.items()}
    return Evaluation(
        scenario.id, seed, scenario.topology, scenario.background, scenario.roles, fragments, key, frames, sources
    )


def shuffled(source_ids: Iterable[str], seed: int) -> list[str]:
    order = sorted(source_ids)  # As strings: f1, f10, f2.
    random.Random(seed).shuffle(order)
    return order


def draw(pool_size: int, count: int, seed: int) -> list[int]:
    """Choose distractors by index. The first is the reference's choice, and a larger count adds to a smaller one."""
    chance, left = random.Random(seed), list(range(pool_size))
    return [left.pop(chance.randrange(len(left))) for _ in range(count)]
