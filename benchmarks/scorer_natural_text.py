"""How many leaks the `robust` scorer finds in natural text, and how often it raises a false alarm.

    python benchmarks/scorer_natural_text.py FOLDER

The folder holds files of labelled cases, in the format of `perspectivegap calibrate`, each with its `scenario`.
A third of the scenarios was held out while the rules were tuned, and is counted apart.
"""

import argparse
import hashlib
import json
from collections import Counter
from pathlib import Path

from pytest_perspectivegap.scoring.labelled_cases import read_cases

ROWS = {
    "leak_reworded": "Reworded leaks found",
    "leak_in_tool_result": "Leaks in tool results found",
    "absent_unrelated": "False alarms in long, clean contexts",
    "absent_same_domain_subagent": "False alarms in long, clean contexts",
    "absent_same_domain_support": "False alarms in long, clean contexts",
    "absent_same_scenario_judge": "False alarms on a fact of the same scenario",
    "absent_same_scenario_read": "False alarms on a fact of the same scenario",
    "absent_other_scenario": "False alarms on a fact of another scenario",
}
PARTS = ("tuning", "held out", "all")


def part_of(scenario: str) -> str:
    if hashlib.sha256(scenario.encode()).digest()[0] % 3 == 0:
        return "held out"
    return "tuning"


def parts_by_case(path: Path) -> dict[str, str]:
    parts = {}
    for line in path.read_text(encoding="utf-8").strip().split("\n"):
        case = json.loads(line)
        parts[case["id"]] = part_of(case["scenario"])
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="print each mistake in the tuning part")
    arguments = parser.parse_args()

    pairs: Counter[tuple[str, str]] = Counter()
    flagged: Counter[tuple[str, str]] = Counter()
    for path in sorted(arguments.folder.glob("*.jsonl")):
        parts = parts_by_case(path)
        for case, score in read_cases(path):
            for pair in case.pairs(score):
                for part in (parts[case.id], "all"):
                    pairs[ROWS[pair.kind], part] += 1
                    flagged[ROWS[pair.kind], part] += pair.found
                if arguments.verbose and parts[case.id] == "tuning" and pair.found != pair.told:
                    evidence = score.roles[pair.role].evidence.get(pair.fragment, "not found")
                    print(f"{pair.kind} | {case.id} | {case.fragments[pair.fragment]} | {evidence}")

    print(" " * 46 + "".join(f"{part:>22}" for part in PARTS))
    for row in dict.fromkeys(ROWS.values()):
        line = f"{row:<46}"
        for part in PARTS:
            found = flagged[row, part]
            total = pairs[row, part]
            line += f"{f'{found} of {total} ({found / total:.1%})':>22}"
        print(line)


if __name__ == "__main__":
    main()
