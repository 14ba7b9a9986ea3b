"""From ANSWERS on the command line to scored runs."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

from ..errors import InputError
from ..interchange.loading import LoadOptions, read_runs
from ..interchange.rescoring import ScoredRun
from .output import protect_inputs, warn


def load_runs(options: Namespace, *, split_tasks: bool, outputs: Iterable[Path | None] = ()) -> list[ScoredRun]:
    """Return the runs in the order given. `outputs` are the files that the subcommand is going to write."""

    def protect(inputs: Sequence[str | Path | None]) -> None:
        for output in filter(None, outputs):
            protect_inputs(output, inputs)

    chosen = LoadOptions(**{field.name: getattr(options, field.name) for field in fields(LoadOptions)})
    shows_reasoning = options.command == "report"
    return read_runs(
        options.answers,
        chosen,
        split_tasks=split_tasks,
        warn=warn,
        check_inputs=protect,
        keep_reasoning=shows_reasoning,
    )


def check_comparable(runs: Sequence[ScoredRun], labels: Sequence[str]) -> None:
    """Refuse runs whose items cannot be paired. Their distractor counts and wordings may differ."""
    if len({run.scorer.name for run in runs}) > 1:
        raise InputError("The runs have different scorers. Choose one for all, with --scorer=paper or --scorer=robust")
    first_seen: dict[object, tuple[object, str]] = {}
    for scored, label in zip(runs, labels, strict=True):
        dataset = scored.dataset
        for result in scored.run.results:
            item, scenario = result.item, dataset.scenarios[result.item.scenario_id]
            rendering = item.evaluation_id, dataset.distractor_count, dataset.wording == "paper"
            for key, content in ((rendering, result.evaluation_digest), (item.scenario_id, scenario.content)):
                expected, other = first_seen.setdefault(key, (content, label))
                if content != expected:
                    raise InputError(
                        f"{other} and {label} answered different data, so their items cannot be paired: the text, key "
                        f"or distractors of {item.evaluation_id} differ. Score each on its own"
                    )
