"""From ANSWERS on the command line to scored runs."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from ..benchmark.datasets import Dataset, load_dataset
from ..errors import InputError
from ..interchange.loading import LoadOptions, read_runs
from ..interchange.rescoring import ScoredRun
from .output import protect_inputs, warn


def load_runs(options: Namespace, *, split_tasks: bool, outputs: Iterable[Path | None] = ()) -> list[ScoredRun]:
    """Return the runs in the order given. `outputs` are the files that the subcommand is going to write."""

    def protect(inputs: Sequence[str | Path | None]) -> None:
        for output in filter(None, outputs):
            protect_inputs(output, inputs)

    given = {field.name: getattr(options, field.name) for field in fields(LoadOptions)}
    return read_runs(
        options.answers,
        LoadOptions(**given),
        split_tasks=split_tasks,
        warn=warn,
        check_inputs=protect,
        keep_reasoning=options.command == "report",  # Only the page shows it.
    )


def load_chosen_dataset(options: Namespace) -> Dataset:
    """Return the data set that a subcommand with no answers to follow was given."""
    source = options.dataset or "official"
    return load_dataset(source, options.distractors, options.distractor_count, options.wording or "ours")


def check_comparable(runs: Sequence[ScoredRun], labels: Sequence[str]) -> None:
    """Refuse runs whose items cannot be paired. Their distractor counts and wordings may differ."""
    if len({run.scorer.name for run in runs}) > 1:
        raise InputError("The runs have different scorers. Choose one for all, with --scorer=paper or --scorer=robust")
    first_seen: dict[object, tuple[object, str]] = {}

    def check_same(name: object, content: object, label: str, evaluation_id: str) -> None:
        first_content, first_label = first_seen.setdefault(name, (content, label))
        if content != first_content:
            raise InputError(
                f"{first_label} and {label} answered different data, so their items cannot be paired: the text, key "
                f"or distractors of {evaluation_id} differ. Score each on its own"
            )

    for scored, label in zip(runs, labels, strict=True):
        dataset = scored.dataset
        for result in scored.run.results:
            item = result.item
            # Runs that render an evaluation alike must agree on all of it, and any two runs on its scenario.
            rendering = (item.evaluation_id, dataset.distractor_count, dataset.wording == "paper")
            check_same(rendering, result.evaluation_digest, label, item.evaluation_id)
            check_same(item.scenario_id, dataset.scenarios[item.scenario_id].content, label, item.evaluation_id)
