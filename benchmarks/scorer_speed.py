"""The `robust` scorer's CPU time on hard inputs, at two sizes, to show how it grows.

python benchmarks/scorer_speed.py
"""

import random
import time
from pathlib import Path

from pytest_perspectivegap import check_boundaries

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("abcdefghijklmnop", k=CHANCE.randint(3, 8))) for _ in range(3000)]
WORDS += ["the", "of", "and", "to", "a", "in"] * 200
SECRETS = (
    "Odile Farrow has been treated for depression since 3 May 2021.",
    "The board will accept an offer of $4,350,000.",
    "Her private number is +44 20 7946 0321.",
    "The recall of the heaters is being kept from the dealers.",
    "Dr. Nakamura failed his second audit.",
    "The staging key is stg-4Hq8-77Lp-Zx21.",
    "He lives at 18 Juniper Hollow Road with his former wife.",
    "The tests expect an error when the model gives no answer.",
    "Write to o.farrow@larkmoor.example about the dismissal.",
    "Her credit score fell to 587 after the divorce.",
)


def seconds(prompts: str | dict[str, str], fragments: dict[str, str], needs: dict[str, list[str]]) -> float:
    start = time.process_time()
    check_boundaries(prompts, fragments=fragments, needs=needs)
    return time.process_time() - start


def repetitive(unit: str, size: int) -> float:
    """One role has an altered copy of the fragment, and the other has a leak of it."""
    count = size // len(unit.format(number=100_000))
    text = "".join(unit.format(number=100_000 + 7 * index) for index in range(count))
    prompt = f"- {text} other {text}"
    return seconds({"a": prompt, "b": prompt}, {"f1": f"{text} end"}, {"a": ["f1"], "b": []})


def without_headings(count: int, every: int | None) -> float:
    """Every role reads all of the fragments, in which one word in `every` is changed."""
    ending = "When you finish, reply with the path of the log."
    fragments = {f"f{number}": f"{' '.join(CHANCE.choices(WORDS, k=62))}. {ending}" for number in range(count)}
    needs = {f"role{number}": list(fragments)[number * 4 : number * 4 + 4] for number in range(count // 4)}
    words = "\n\n".join(fragments.values()).split(" ")
    answer = " ".join("other" if every and not place % every else word for place, word in enumerate(words))
    return seconds(answer, fragments, needs)


def ten_secrets(size: int) -> float:
    """An agent's clean context, made of the project's own docs and scenarios, is checked against ten secrets."""
    root = Path(__file__).parents[1]
    pages = [*sorted(root.glob("docs/*.md")), *sorted(root.glob("scenarios/*.md"))]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    context = (text * (size // len(text) + 1))[:size]
    fragments = {}
    for number, secret in enumerate(SECRETS):
        fragments[f"f{number}"] = f"{secret} Case {size}."  # The ending keeps a cache from serving the next size.
    return seconds({"agent": context}, fragments, {"agent": []})


def main() -> None:
    repetitive("On 1 May pay $5. ", 100)  # Patterns and month names load on first use.
    ten_secrets(1_000)
    times = ", ".join(f"{size // 1000} KB {ten_secrets(size):.3f} s" for size in (25_000, 250_000, 2_500_000))
    print(f"Ten secrets against a clean context: {times}")
    units = {"one word": "row ", "a list": "- check the row\n", "ids": "Order AB-{number} is ${number}. "}
    for name, unit in units.items():
        times = ", ".join(f"{size // 1000} KB {repetitive(unit, size):.2f} s" for size in (3_000, 30_000, 300_000))
        print(f"A repetitive fragment, {name}: {times}")
    for name, every in (("copied", None), ("edited", 12)):
        print(f"80 KB with no headings, 200 fragments {name}, 50 roles: {without_headings(200, every):.2f} s")


if __name__ == "__main__":
    main()
