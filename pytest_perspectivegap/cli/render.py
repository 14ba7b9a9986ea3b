"""`perspectivegap render`: write a data set's evaluations as the reference's JSONL."""

from argparse import Namespace
from pathlib import Path

from .._support.files import write_output
from .._support.text import plural
from ..benchmark.rows import write_rows
from ..benchmark.selection import Selection
from .loading import load_chosen_dataset
from .output import OK, protect_inputs, warn


def run(options: Namespace) -> int:
    inputs = [options.dataset]
    for folder in (options.dataset, options.distractors):
        if isinstance(folder, Path):
            inputs += folder.rglob("*.md")
    protect_inputs(options.out, inputs)

    selection = Selection(
        seeds=tuple(options.seed),
        scenarios=tuple(options.scenario),
        topologies=tuple(options.topology),
        split=options.split,
        sample=options.sample,
    )
    evaluations = selection.evaluations(load_chosen_dataset(options))
    write_output(options.out, write_rows(evaluations))
    warn(f"Wrote {plural(len(evaluations), 'evaluation')} to {options.out}")  # The rows may be going to stdout.
    return OK
