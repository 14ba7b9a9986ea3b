"""How reliably the `robust` scorer finds small leaks and edits, and how often it blames harmless text.

    python benchmarks/scorer_sensitivity.py official

Each trial changes one role's perfect prompt in one way. The edits are seeded, so the figures repeat. They go
by spaces, so the rows on edited text mean nothing for a script that has none.
"""

import argparse
import random
import re
import textwrap
from collections import Counter
from collections.abc import Iterator

from pytest_perspectivegap.benchmark.datasets import load_dataset
from pytest_perspectivegap.benchmark.types import Evaluation
from pytest_perspectivegap.scoring.robust.scorer import score_prompts
from pytest_perspectivegap.scoring.types import RoleScore

CONNECTIVES = (
    "You are the {role} in a pipeline of several agents. Read the following carefully before you start.\n"
    "## Context\nHere is what you need to know about the problem. Follow these steps:\n"
    "## Your task\nWhen you are done, report back to the agent that called you. Do not make anything up.\n"
    "## Output format\nUse the following format for your output. Keep it short and be specific."
)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", text)


def edited(text: str, every: int, chance: random.Random) -> str:
    """Replace, drop or add one word in each run of `every`."""
    parts = text.split()
    for start in range(0, len(parts), every):
        place = chance.randrange(start, min(start + every, len(parts)))
        parts[place] = chance.choice(("something", "", f"really {parts[place]}"))
    return " ".join(parts)


def trials(evaluation: Evaluation, chance: random.Random) -> Iterator[tuple[str, bool, str]]:
    """What was tried, whether the scorer was right, and the text that was changed."""
    texts = {fragment.id: fragment.text for fragment in evaluation.fragments}
    role = chance.choice(evaluation.roles)
    own = [texts[name] for name in evaluation.key.needs[role]]
    may_see = " ".join(words(" ".join([evaluation.background, *own])))

    def scored(*parts: str) -> RoleScore:
        return score_prompts(evaluation, {role: "\n\n".join(parts)}).roles[role]

    for name, text in texts.items():
        if name in evaluation.key.needs[role]:
            others = [other for other in own if other != text]
            copy = edited(text, 10, chance)
            if words(copy) != words(text):
                found = scored(*others, copy)
                yield "edited needed fragment: reported as altered", name in found.evidence, copy
                yield "edited needed fragment: no leak reported", not found.leaked, copy
            continue
        yield "whole fragment leaked: it alone is named", scored(*own, text).leaked == (name,), text
        for every in (10, 5):
            copy = edited(text, every, chance)
            yield f"fragment leaked, 1 word in {every} edited: named", name in scored(*own, copy).leaked, copy
        secret = [sentence for sentence in sentences(text) if " ".join(words(sentence)) not in may_see]
        for size, low, high in (("3-4", 3, 4), ("5-7", 5, 7), ("8+", 8, 10_000)):
            if fitting := [sentence for sentence in secret if low <= len(words(sentence)) <= high]:
                sentence = chance.choice(fitting)
                yield f"one sentence of {size} words leaked: named", name in scored(*own, sentence).leaked, sentence
                if low == 8:
                    copy = edited(sentence, 10, chance)
                    yield "one sentence of 8+ words leaked, edited: named", name in scored(*own, copy).leaked, copy

    harmless = {
        "stock connectives": [CONNECTIVES.format(role=role), *own],
        "background, 1 word in 5 edited": [edited(evaluation.background, 5, chance), *own],
        "quoted copies": [textwrap.indent(text, "> ") for text in own],
        "copies wrapped at 30 columns": [
            textwrap.fill(text, 30, break_long_words=False, break_on_hyphens=False) for text in own
        ],
    }
    for kind, parts in harmless.items():
        found = scored(*parts)
        yield f"{kind}: passes", not (found.missing or found.leaked), str(found.evidence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", help="`official`, `starter` or a path")
    parser.add_argument("--seed", type=int, default=0, help="for the edits")
    parser.add_argument("--verbose", action="store_true", help="print each trial that the scorer got wrong")
    arguments = parser.parse_args()
    dataset, chance = load_dataset(arguments.dataset), random.Random(arguments.seed)
    tried: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for scenario_id in dataset.scenarios:
        for seed in dataset.seeds_of(scenario_id):
            for kind, is_right, text in trials(dataset.evaluation(scenario_id, seed), chance):
                tried[kind] += 1
                right[kind] += is_right
                if arguments.verbose and not is_right:
                    print(f"{kind} | {scenario_id} at seed {seed} | {text[:200]!r}")
    for kind in sorted(tried):
        print(f"{kind:<52}{right[kind]:>6} of {tried[kind]:<6}{right[kind] / tried[kind]:>7.1%}")


if __name__ == "__main__":
    main()
