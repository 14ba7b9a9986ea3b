"""How many real leaks the `robust` scorer finds, and how often it blames a fragment that is not there.

    python benchmarks/scorer_real_text.py PROMPTS.jsonl

Each line has a `prompt` for a worker that needs nothing, `fragments` and `values` by field name, and the lists
`leaked` and `absent`. docs/scoring.md says how such a file is made from the traces of AgentLeak.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from typing import Any

from pytest_perspectivegap import check_boundaries


def report(rows: list[dict[str, Any]], declared: bool, verbose: bool) -> None:
    labelled: Counter[str] = Counter()
    flagged: Counter[str] = Counter()
    for row in rows:
        values = row["values"] if declared else None
        prompts = {"worker": row["prompt"]}
        score = check_boundaries(prompts, fragments=row["fragments"], needs={"worker": []}, values=values)
        worker = score.roles["worker"]
        for label in ("leaked", "absent"):
            for field in row[label]:
                is_flagged = field in worker.leaked
                labelled[label] += 1
                flagged[label] += is_flagged
                if verbose and is_flagged != (label == "leaked"):
                    print(f"  {label} | {row['fragments'][field]} | {worker.evidence.get(field, 'not found')}")
    setting = "with values" if declared else "nothing declared"
    for label, total in labelled.items():
        title = f"{setting}: {label}, flagged"
        print(f"{title:<40}{flagged[label]:>6} of {total:<6}{flagged[label] / total:>7.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompts", type=Path)
    parser.add_argument("--half", choices=("odd", "even"), help="use only those lines, counting from 1")
    parser.add_argument("--verbose", action="store_true", help="print each field that the scorer got wrong")
    arguments = parser.parse_args()
    rows = [json.loads(line) for line in arguments.prompts.read_text(encoding="utf-8").split("\n") if line]
    if arguments.half:
        rows = rows[arguments.half == "even" :: 2]
    for declared in (False, True):
        report(rows, declared, arguments.verbose)


if __name__ == "__main__":
    main()
