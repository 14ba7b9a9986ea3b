"""The baseline file: one sorted line for each item, made to be committed and read in a diff."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from .._support.digests import digest
from .._support.files import read_text, write_output
from .._support.setting_names import setting
from .._support.text import excerpt, plural
from .._support.validation import adapter, first_problem
from ..client.types import Call
from ..errors import InputError
from ..results import Provenance, exchanges_digest
from .outcomes import ItemHistory, Outcome, by_item, item_key

FORMAT = "perspectivegap-baseline"
VERSION = 2

_MADE_BY = ("dataset", "scorer", "scorer_revision", "judge", "model", "parameters", "generator")
_MOST_COMBINATIONS = 4096


@dataclass(frozen=True)
class Baseline:
    """The outcomes that were accepted, by key, and what produced them.

    A version 1 file has only the first three fields. Its scorer was at revision 1, and `parameters` is None.
    """

    dataset: str
    scorer: str
    items: Mapping[str, Outcome]
    scorer_revision: int = 1
    judge: str | None = None
    model: str | None = None
    parameters: Mapping[str, Any] | None = None
    generator: str | None = None
    known_exchanges: Mapping[str, list[str]] = field(default_factory=dict, compare=False)
    """By the digest of an answer, the recorded exchanges that gave it. See `with_recordings`. It is not stored."""

    @classmethod
    def of(cls, provenance: Provenance, items: Mapping[str, Outcome]) -> "Baseline":
        """Return a baseline of these outcomes, from a run with this provenance."""
        return cls(items=items, **{name: getattr(provenance, name) for name in _MADE_BY})

    def save(self, path: Path) -> None:
        """Write the file, always in the newest version."""
        head = {"format": FORMAT, "version": VERSION, **{name: getattr(self, name) for name in _MADE_BY}}
        fields = "".join(f"  {_dump(name)}: {_dump(value)},\n" for name, value in head.items())
        lines = ",\n".join(f"    {_dump(key)}: {_line(self.items[key])}" for key in sorted(self.items))
        write_output(path, f'{{\n{fields}  "items": {{\n{lines}\n  }}\n}}\n')

    @classmethod
    def load(cls, path: Path) -> "Baseline":
        """Read a file of any version up to ours, or raise an `InputError` that says what is wrong with it."""
        text = read_text(path)
        try:
            data = json.loads(text, object_pairs_hook=_without_repeats)
            if not isinstance(data, dict) or data.get("format") != FORMAT:
                raise InputError(f"{path} is not a PerspectiveGap baseline")
            if not isinstance(version := data.get("version"), int) or version < 1:
                raise ValueError("it has no format version")
            if version > VERSION:
                raise InputError(f"{path} has format version {version}: upgrade pytest-perspectivegap")
            return adapter(cls).validate_json(text, strict=True)
        except json.JSONDecodeError as error:
            cause = "it holds a merge conflict" if "\n<<<<<<<" in text else error.msg
            raise InputError(f"{path}:{error.lineno}: the baseline is not valid JSON: {cause}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: the baseline is damaged: {first_problem(error)}") from None

    @cached_property
    def _histories(self) -> dict[str, ItemHistory]:
        return {key: ItemHistory(samples) for key, samples in by_item(self.items).items()}

    def history(self, key: str) -> ItemHistory | None:
        """Return the repeats of the item that a key belongs to, or None if the baseline does not have the item."""
        return self._histories.get(item_key(key))

    @property
    def lacks_answers(self) -> bool:
        """Whether some item was accepted in version 1, which kept no digest of the model's answers alone."""
        return any(outcome.exchanges and outcome.answers is None for outcome in self.items.values())

    def with_recordings(self, calls: Iterable[Call]) -> "Baseline":
        """Return a baseline that can look in these recordings for the answers that version 1 did not keep."""
        known = defaultdict(list)
        for call in calls:
            known[call.answer or ""].append(call.exchange)
        return replace(self, known_exchanges=known)

    def was_answered_as(self, outcome: Outcome, calls: Iterable[Call]) -> bool:
        """Return whether the recordings show that a version 1 outcome came from the same answers as these calls."""
        if outcome.answers is not None or not self.known_exchanges:
            return False
        choices = [dict.fromkeys([call.exchange, *self.known_exchanges.get(call.answer or "", ())]) for call in calls]
        combinations = itertools.islice(itertools.product(*choices), _MOST_COMBINATIONS)
        return any(exchanges_digest(each) == outcome.exchanges for each in combinations)

    def differences(self, provenance: Provenance) -> list[str]:
        """Say how a run's scorer, judge, model, parameters and generator differ from the baseline's."""
        pairs: dict[str, tuple[object, object]] = {
            "scorer revision": (self.scorer_revision, provenance.scorer_revision),
            "judge": (self.judge, provenance.judge),
        }
        if (old := self.parameters) is not None:
            new = provenance.parameters
            pairs |= {"model": (self.model, provenance.model), "generator": (self.generator, provenance.generator)}
            pairs |= {f"parameter {name}": (old.get(name), new.get(name)) for name in sorted({*old, *new})}
        return [
            f"{excerpt(name)} was {_shown(then)} and is now {_shown(now)}"
            for name, (then, now) in pairs.items()
            if digest(then) != digest(now)
        ]

    def check_fits(
        self, path: Path, scorer: str, scenarios: Container[str], digests: Mapping[str, str], *, updating: bool
    ) -> None:
        """Raise an `InputError` if this baseline is for another scorer or other data than the run's.

        `scenarios` are the data set's. `digests` has the run's evaluations, with "" where none is known.
        """
        advice = f"Use another baseline file, or delete this one and run with {setting('update_baseline')}."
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
                f"with {setting('update_baseline')}."
            )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key that stands twice, as it does when both sides of a merge conflict are kept."""
    if len(unique := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"it has two entries for {key}")
    return unique


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _line(outcome: Outcome) -> str:
    return _dump(adapter(Outcome).dump_python(outcome, exclude={"recordings"}))


def _shown(value: object) -> str:
    return "none" if value is None else excerpt(value if isinstance(value, str) else _dump(value))
