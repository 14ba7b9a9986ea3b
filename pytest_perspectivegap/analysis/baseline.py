"""The baseline file: one sorted line for each item, made to be committed and read in a diff."""

import json
from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import read_text, write_output
from ..scoring.types import Counts
from ..text import excerpt, plural
from .outcomes import Outcome

FORMAT = "perspectivegap-baseline"
VERSION = 1


@dataclass(frozen=True)
class Baseline:
    dataset: str
    scorer: str
    items: Mapping[str, Outcome]

    def save(self, path: Path) -> None:
        head = {"format": FORMAT, "version": VERSION, "dataset": self.dataset, "scorer": self.scorer}
        fields = "".join(f"  {_dump(name)}: {_dump(value)},\n" for name, value in head.items())
        lines = ",\n".join(f"    {_dump(key)}: {_dump(asdict(self.items[key]))}" for key in sorted(self.items))
        write_output(path, f'{{\n{fields}  "items": {{\n{lines}\n  }}\n}}\n')

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        text = read_text(path)
        try:
            data = json.loads(text)
            if not isinstance(data, dict) or data.get("format") != FORMAT:
                raise InputError(f"{path} is not a PerspectiveGap baseline")
            if data["version"] != VERSION:
                raise InputError(f"{path} has format version {data['version']}: upgrade pytest-perspectivegap")
            return cls(data["dataset"], data["scorer"], {key: _outcome(each) for key, each in data["items"].items()})
        except json.JSONDecodeError as error:
            cause = "it holds a merge conflict" if "\n<<<<<<<" in text else error.msg
            raise InputError(f"{path}:{error.lineno}: the baseline is not valid JSON: {cause}") from None
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{path}: the baseline is damaged: {excerpt(repr(error), 120)}") from None

    def check_fits(
        self, path: Path, scorer: str, scenarios: Container[str], digests: Mapping[str, str], *, updating: bool
    ) -> None:
        """`scenarios` are the data set's. `digests` has the run's evaluations, with "" where none is known."""
        advice = "Use another baseline file, or delete this one and run with --pg-update-baseline."
        if scorer != self.scorer:
            raise InputError(f"{path} was made with the {self.scorer} scorer, and this run uses {scorer}. {advice}")
        recorded = {(outcome.evaluation_id, outcome.data) for outcome in self.items.values()}
        if recorded and not any(outcome.scenario_id in scenarios for outcome in self.items.values()):
            raise InputError(f"{path} is a baseline for other data ({excerpt(self.dataset)}). {advice}")
        changed = sorted({name for name, data in recorded if digests.get(name) not in (None, "", data)})
        if changed and not updating:
            raise InputError(
                f"{path} is a baseline for other data: the text, key or distractors of "
                f"{plural(len(changed), 'evaluation')} differ, such as {changed[0]}. If that is meant, accept it "
                f"with --pg-update-baseline."
            )


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _outcome(data: dict[str, Any]) -> Outcome:
    outcome = replace(Outcome(**data), counts=Counts(**data["counts"]))
    well_typed = (
        isinstance(outcome.passed, bool)
        and isinstance(outcome.evaluation_id, str)
        and isinstance(outcome.data, str)
        and all(isinstance(count, int) for count in data["counts"].values())
        and all(isinstance(ids, list) for ids in (*outcome.missing.values(), *outcome.leaked.values()))
    )
    if not well_typed:
        raise ValueError(f"a field of {outcome.evaluation_id} has the wrong type")
    return outcome
