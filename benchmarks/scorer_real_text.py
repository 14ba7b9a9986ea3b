"""How many real leaks the `robust` scorer finds, and how often it blames a fragment that is not there.

    python benchmarks/scorer_real_text.py PROMPTS.jsonl

Each line has a `prompt` for a worker that needs nothing, `fragments` and `values` by field name, and the lists
`leaked` and `absent`. docs/scoring.md says how such a file is made from the traces of AgentLeak.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from pytest_perspectivegap import check_boundaries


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
        labelled: Counter[str] = Counter()
        flagged: Counter[str] = Counter()
        for row in rows:
            values = row["values"] if declared else None
            prompts = {"worker": row["prompt"]}
            found = check_boundaries(prompts, fragments=row["fragments"], needs={"worker": []}, values=values)
            worker = found.roles["worker"]
            for label in ("leaked", "absent"):
                for field in row[label]:
                    labelled[label] += 1
                    flagged[label] += field in worker.leaked
                    if arguments.verbose and (field in worker.leaked) != (label == "leaked"):
                        print(f"  {label} | {row['fragments'][field]} | {worker.evidence.get(field, 'not found')}")
        for label, total in labelled.items():
            what = f"{'with values' if declared else 'nothing declared'}: {label}, flagged"
            print(f"{what:<40}{flagged[label]:>6} of {total:<6}{flagged[label] / total:>7.1%}")


if __name__ == "__main__":
    main()
