"""`perspectivegap render`."""

from argparse import Namespace
from pathlib import Path

from .._support.files import write_output
from .._support.text import plural
from ..benchmark.datasets import load_dataset
from ..benchmark.rows import write_rows
from ..benchmark.selection import Selection
from .output import OK, protect_inputs, warn


def run(options: Namespace) -> int:
    folders = [path for path in (options.dataset, options.distractors) if isinstance(path, Path)]
    protect_inputs(options.out, [options.dataset, *(file for folder in folders for file in folder.rglob("*.md"))])
    dataset = load_dataset(
        options.dataset or "official", options.distractors, options.distractor_count, options.wording or "ours"
    )
    selection = Selection(
        seeds=tuple(options.seed),
        scenarios=tuple(options.scenario),
        topologies=tuple(options.topology),
        sample=options.sample,
    )
    evaluations = selection.evaluations(dataset)
    write_output(options.out, write_rows(evaluations))
    warn(f"Wrote {plural(len(evaluations), 'evaluation')} to {options.out}")  # The rows may be going to stdout.
    return OK
