"""The code under test: it sorts a case's notes by keyword, and writes each agent's chat messages."""

import re

from pytest_perspectivegap import Brief

# A note goes to the roles of the first pattern that it matches, and to nobody if it matches none.
ROUTES = [
    (r"lives at|phoned|@", ["support"]),
    (r"\.py\b", ["engineer"]),
    (r"\$\d|invoice", ["accountant"]),
    (r"failed|was down|wrong", ["support", "engineer", "accountant"]),
]


def recipients(note: str) -> list[str]:
    for pattern, roles in ROUTES:
        if re.search(pattern, note):
            return roles
    return []


def messages_for(role: str, notes: list[str]) -> list[dict[str, str]]:
    chosen = [note for note in notes if role in recipients(note)]
    return [
        {"role": "system", "content": f"Your role: {role}. Deal with your part of the case."},
        {"role": "user", "content": "\n\n".join(chosen)},
    ]


def generate(brief: Brief, model: object) -> dict[str, list[dict[str, str]]]:
    notes = [fragment.text for fragment in brief.fragments]
    return {role: messages_for(role, notes) for role in brief.roles}
