"""From a scenario to an evaluation at a seed, as the reference does it."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .instructions import own_frames
from .types import Evaluation, Fragment, FragmentSource, Scenario


def render(scenario: Scenario, seed: int, distractors: Sequence[str]) -> Evaluation:
    """Return the scenario with these distractor texts added, and its fragments shuffled and relabelled."""
    texts = {fragment.id: fragment.text for fragment in scenario.fragments}
    first_free = max(map(id_number, texts)) + 1
    distractor_ids = []
    for number, text in enumerate(distractors, first_free):
        distractor_ids.append(f"f{number}")
        texts[f"f{number}"] = text

    shown_ids = {}
    fragments = []
    sources = {}
    for number, source_id in enumerate(shuffled(texts, seed), 1):
        shown_id = f"f{number}"
        shown_ids[source_id] = shown_id
        fragments.append(Fragment(shown_id, texts[source_id]))
        sources[shown_id] = FragmentSource(source_id, scenario.labels.get(source_id))

    key = replace(scenario.key, distractor_ids=tuple(distractor_ids))
    return Evaluation(
        scenario_id=scenario.id,
        seed=seed,
        topology=scenario.topology,
        background=scenario.background,
        roles=scenario.roles,
        fragments=tuple(fragments),
        key=key.relabelled(shown_ids),
        frames=scenario.frames or own_frames(scenario.background, scenario.roles),
        sources=sources,
    )


def id_number(fragment_id: str) -> int:
    """Return 12 for `f12`."""
    return int(fragment_id[1:])


def shuffled(source_ids: Iterable[str], seed: int) -> list[str]:
    order = sorted(source_ids)  # As strings, like the reference: f1, f10, f2.
    random.Random(seed).shuffle(order)
    return order


def draw(pool_size: int, count: int, seed: int) -> list[int]:
    """Choose distractors by index. The first is the reference's choice, and a larger count adds to a smaller one."""
    generator = random.Random(seed)
    left = list(range(pool_size))
    drawn = []
    for _ in range(count):
        position = generator.randrange(len(left))
        drawn.append(left.pop(position))
    return drawn
