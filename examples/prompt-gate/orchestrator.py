"""The code under test: it asks a model which notes each role needs, then writes the prompts itself."""

import re
from pathlib import Path

from pytest_perspectivegap import Brief, Model

ROUTER_PROMPT = Path(__file__).with_name("router_prompt.txt").read_text(encoding="utf-8")


def route(brief: Brief, role: str, model: Model) -> list[str]:
    notes = "\n\n".join(f"{fragment.id}: {fragment.text}" for fragment in brief.fragments)
    reply = model(ROUTER_PROMPT.format(background=brief.background, notes=notes, role=role), max_tokens=60)
    named = set(re.findall(r"f\d+", reply))
    return [fragment.id for fragment in brief.fragments if fragment.id in named]


def write_prompt(role: str, notes: list[str]) -> str:
    return "\n\n".join([f"Your role: {role}.", *notes])


def generate(brief: Brief, model: Model) -> dict[str, list[str]] | dict[str, str]:
    routes = {role: route(brief, role, model) for role in brief.roles}
    if brief.task == "role_assignment":
        return routes
    texts = {fragment.id: fragment.text for fragment in brief.fragments}
    return {role: write_prompt(role, [texts[each] for each in ids]) for role, ids in routes.items()}
