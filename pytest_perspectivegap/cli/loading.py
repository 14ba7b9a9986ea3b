"""From ANSWERS on the command line to scored runs."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from ..errors import InputError
from ..reports.formats.loading import LoadOptions, read_runs
from ..reports.formats.rescoring import ScoredRun
from .output import protect_inputs, warn


def load_runs(options: Namespace, *, split_tasks: bool, outputs: Iterable[Path | None] = ()) -> list[ScoredRun]:
    """Return the runs in the order given. `outputs` are the files that the subcommand is going to write."""

    def protect(inputs: Sequence[str | Path | None]) -> None:
        for output in filter(None, outputs):
            protect_inputs(output, inputs)

    chosen = LoadOptions(**{field.name: getattr(options, field.name) for field in fields(LoadOptions)})
    return read_runs(options.answers, chosen, split_tasks=split_tasks, warn=warn, check_inputs=protect)


def check_comparable(runs: Sequence[ScoredRun], labels: Sequence[str]) -> None:
    if len({run.scorer.name for run in runs}) > 1:
        raise InputError("The runs have different scorers. Choose one for all, with --scorer=paper or --scorer=robust")
    first_seen: dict[str, tuple[str, str]] = {}
    for scored, label in zip(runs, labels, strict=True):
        for result in scored.run.results:
            digest, other = first_seen.setdefault(result.item.evaluation_id, (result.evaluation_digest, label))
            if digest != result.evaluation_digest:
                raise InputError(
                    f"{other} and {label} answered different data, so their items cannot be paired: the text, key or "
                    f"distractors of {result.item.evaluation_id} differ. Score each on its own"
                )
