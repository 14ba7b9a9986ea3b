"""Stand-ins for a judge. They follow a script, so they say nothing about how well any model judges."""

import json


def question(messages):
    return json.loads(messages[-1]["content"])


def is_for_judge(seen):
    return seen.body["messages"][0]["content"].startswith("You check which information")


def verdicts(messages, quotes=None):
    """Say that a fragment is told if its text holds a key of `quotes` and the prompt holds that key's value."""
    asked = question(messages)
    reply = {}
    for name, fragment in (asked["needed"] | asked["forbidden"]).items():
        found = [quote for word, quote in (quotes or {}).items() if word in fragment and quote in asked["text"]]
        reply[name] = {"quotes": found, "told": bool(found)}
    return json.dumps(reply, ensure_ascii=False)
