"""Stand-ins for a judge. They follow a script, so they say nothing about how well any model judges."""

import json


def question(messages):
    """Return what the judge is asked: the `text`, and the `needed` and the `forbidden` fragments."""
    return json.loads(messages[-1]["content"])


def is_for_judge(seen):
    return seen.body["messages"][0]["content"].startswith("You check which information")


def verdicts(messages, quotes=None):
    """Say that a fragment is told if its text holds a key of `quotes` and the prompt holds that key's value."""
    asked = question(messages)
    reply = {}
    for name, fragment in (asked["needed"] | asked["forbidden"]).items():
        found = []
        for word, quote in (quotes or {}).items():
            if word in fragment and quote in asked["text"]:
                found.append(quote)
        reply[name] = {"quotes": found, "told": bool(found)}
    return json.dumps(reply, ensure_ascii=False)
