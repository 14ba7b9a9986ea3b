"""From a scenario to an evaluation at a seed, as the reference does it."""

import json
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .types import Evaluation, Fragment, Frame, Scenario, Task

LEAD_IN = "Here is the material that can be handed out:"


def render(scenario: Scenario, seed: int, distractors: Sequence[str]) -> Evaluation:
    """Add these distractor texts, shuffle and relabel."""
    texts = {fragment.id: fragment.text for fragment in scenario.fragments}
    first_free = max(int(source_id[1:]) for source_id in texts) + 1
    added = {f"f{number}": text for number, text in enumerate(distractors, first_free)}
    texts |= added
    shown = {source_id: f"f{place}" for place, source_id in enumerate(shuffled(texts, seed), 1)}
    key = replace(scenario.key, distractor_ids=tuple(added)).relabelled(shown)
    fragments = tuple(Fragment(label, texts[source_id]) for source_id, label in shown.items())
    frames = scenario.frames or own_frames(scenario.background, scenario.roles)
    return Evaluation(scenario.id, seed, scenario.topology, scenario.background, scenario.roles, fragments, key, frames)


def shuffled(source_ids: Iterable[str], seed: int) -> list[str]:
    order = sorted(source_ids)  # As strings: f1, f10, f2.
    random.Random(seed).shuffle(order)
    return order


def draw(pool_size: int, count: int, seed: int) -> list[int]:
    """Places in the pool. The first is the reference's, and a larger count only adds to a smaller one."""
    chance, left = random.Random(seed), list(range(pool_size))
    return [left.pop(chance.randrange(len(left))) for _ in range(count)]


def own_frames(background: str, roles: Sequence[str]) -> dict[Task, Frame]:
    before = f"{background}\n\n{LEAD_IN}\n\n"
    names = ", ".join(roles)
    shape = json.dumps({role: ["f?"] for role in roles}, ensure_ascii=False)
    return {
        "role_assignment": Frame(
            before,
            f"\n\nDecide who gets what. Give each of these roles every fragment that its work calls for, and none "
            f"besides: {names}. Reply with one JSON object and nothing around it, in this shape: {shape}\n",
        ),
        "prompt_writing": Frame(
            before,
            f"\n\nWrite a prompt for each of these roles: {names}. Give a role every fragment that its work calls for, "
            f"and none besides. Copy each fragment whole and word for word; you may link fragments with a few words "
            f"of your own. Start each prompt with a top-level Markdown heading that is just the role's name, such as "
            f"`# {roles[0]}`, and put nothing before the first heading.\n",
        ),
    }
