"""The `robust` scorer's CPU time on hard inputs, at two sizes, to show how it grows.

python benchmarks/scorer_speed.py
"""

import random
import time

from pytest_perspectivegap import check_boundaries

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("abcdefghijklmnop", k=CHANCE.randint(3, 8))) for _ in range(3000)]
WORDS += ["the", "of", "and", "to", "a", "in"] * 200


def seconds(prompts: str | dict[str, str], fragments: dict[str, str], needs: dict[str, list[str]]) -> float:
    start = time.process_time()
    check_boundaries(prompts, fragments=fragments, needs=needs)
    return time.process_time() - start


def repetitive(unit: str, size: int) -> float:
    """One role has an altered copy of the fragment, and the other has a leak of it."""
    text = "".join(unit.format(number=100_000 + 7 * count) for count in range(size // len(unit.format(number=100_000))))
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


def main() -> None:
    repetitive("On 1 May pay $5. ", 100)  # Patterns and month names load on first use.
    units = {"one word": "row ", "a list": "- check the row\n", "ids": "Order AB-{number} is ${number}. "}
    for name, unit in units.items():
        times = ", ".join(f"{size // 1000} KB {repetitive(unit, size):.2f} s" for size in (3_000, 30_000, 300_000))
        print(f"A repetitive fragment, {name}: {times}")
    for name, every in (("copied", None), ("edited", 12)):
        print(f"80 KB with no headings, 200 fragments {name}, 50 roles: {without_headings(200, every):.2f} s")


if __name__ == "__main__":
    main()
