"""The instructions around a scenario's fragments: ours, or the paper's, which are read from the official data."""

import json
import re
from collections.abc import Sequence
from typing import Literal

from .types import Frame, Scenario, Task

WordingName = Literal["ours", "paper"]

LEAD_IN = "Here is the material that can be handed out:"


def own_frames(background: str, roles: Sequence[str]) -> dict[Task, Frame]:
    """Return our wording of both tasks. Recordings are found by their prompt, so it must not change."""
    before = f"{background}\n\n{LEAD_IN}\n\n"
    names, shape, heading = _role_mentions(roles)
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
            f"{heading}, and put nothing before the first heading.\n",
        ),
    }


def borrowed_frames(official: Scenario, background: str, roles: Sequence[str]) -> dict[Task, Frame]:
    """Return the wording of an official scenario, with another background and other roles in place of its own."""
    assert official.frames is not None
    replacements = dict(zip(_role_mentions(official.roles), _role_mentions(roles), strict=True))
    mention = re.compile("|".join(map(re.escape, replacements)))
    frames = {}
    for task, frame in official.frames.items():
        before = background + frame.before.removeprefix(official.background)
        after = mention.sub(lambda found: replacements[found[0]], frame.after)
        frames[task] = Frame(before, after)
    return frames


def _role_mentions(roles: Sequence[str]) -> tuple[str, str, str]:
    """Return the ways in which both wordings name the roles: as a list, as the answer's shape, and as a heading."""
    names = ", ".join(roles)
    shape = json.dumps({role: ["f?"] for role in roles}, ensure_ascii=False)
    heading = f"`# {roles[0]}`"
    return names, shape, heading
