"""The baseline: how each sample scored, and why a regression or a leak was accepted."""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .._support.digests import digest
from .._support.files import write_output
from .._support.setting_names import setting
from .._support.text import excerpt
from .._support.validation import adapter, first_problem
from ..analysis.outcomes import Outcome, by_item, comparable_answers, item_key
from ..errors import InputError
from ..recording.calls import Call
from ..results import Provenance, Run, exchanges_digest

FORMAT = "perspectivegap-baseline"
VERSION = 3
MAX_BYTES = 100_000_000
"""Room for the largest selection of items, at about 400 bytes each."""

_MADE_BY = ("dataset", "scorer", "scorer_revision", "judge", "model", "parameters", "generator")
_MOST_COMBINATIONS = 4096
"""How many choices of recordings `was_answered_as` tries. Past that, the answers count as a new sample."""
_FIRST_VERSION_WITH_REASONS = 3
_NO_REASON = "no reason is known, since the baseline is older than reasons"


class Leak(NamedTuple):
    """A fragment that reached a role in one item. The fragment's id is the one that the prompt showed."""

    item: str
    role: str
    fragment_id: str


@dataclass(frozen=True)
class Acceptance:
    """A finding that the gate would not have passed, and the user's reason for writing it into the baseline."""

    id: str
    """It tells an acceptance that a branch added from one that the base branch already has."""
    reason: str
    rule: str
    finding: str
    items: tuple[str, ...]
    leaks: tuple[tuple[str, str, str], ...] = ()
    """Each `Leak` of a `never_leak` fragment that it allows."""


class ItemHistory:
    """All the repeats of one item in a baseline, indexed so that a lookup does not depend on how many there are."""

    def __init__(self) -> None:
        self._first: Outcome | None = None
        self._by_text: dict[str | None, Outcome] = {}
        self._by_answers: dict[object, Outcome] = {}
        self._leaks: set[tuple[str, str]] = set()

    def add(self, sample: Outcome) -> None:
        self._first = self._first or sample
        self._by_text.setdefault(sample.text, sample)
        if sample.answers:
            self._by_answers.setdefault(comparable_answers(sample.answers), sample)
        for role, fragment_ids in sample.leaked.items():
            for fragment_id in fragment_ids:
                self._leaks.add((role, fragment_id))

    def with_text_of(self, outcome: Outcome) -> Outcome | None:
        """Return a sample in which the same text was scored."""
        return self._by_text.get(outcome.text)

    def with_answers_of(self, outcome: Outcome) -> Outcome | None:
        """Return a sample with the same model answers. If no model was called, any sample has them."""
        if outcome.exchanges is None:
            return self._first
        return self._by_answers.get(comparable_answers(outcome.answers or ()))

    def leaked(self, role: str, fragment_id: str) -> bool:
        """Return whether any sample gave the role this fragment, which it should not have."""
        return (role, fragment_id) in self._leaks


@dataclass(frozen=True)
class Baseline:
    """The outcome of each sample, by key, and what produced them.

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
    accepted: tuple[Acceptance, ...] = ()
    version: int = field(default=VERSION, compare=False)
    """The version of the file that it was read from."""
    known_exchanges: Mapping[str, list[str]] = field(default_factory=dict, compare=False)
    """By the digest of an answer, the recorded exchanges that gave it. See `with_recordings`. It is not stored."""

    @classmethod
    def of(
        cls, provenance: Provenance, items: Mapping[str, Outcome], accepted: Iterable[Acceptance] = ()
    ) -> "Baseline":
        """Return a baseline of these outcomes, from a run with this provenance."""
        made_by = {name: getattr(provenance, name) for name in _MADE_BY}
        return cls(items=items, accepted=tuple(accepted), **made_by)

    # The file.

    def save(self, path: Path) -> None:
        """Write the file, always in the newest version, with one line for each sample and each acceptance."""
        lines = [f'"format": "{FORMAT}"', f'"version": {VERSION}']
        for name in _MADE_BY:
            lines.append(f'"{name}": {_as_json(getattr(self, name))}')

        acceptances = [_as_json(asdict(acceptance)) for acceptance in self.accepted]
        lines.append(f'"accepted": [{_indented(acceptances, depth=2)}]')

        samples = []
        for key in sorted(self.items):
            fields = adapter(Outcome).dump_python(self.items[key], exclude={"recordings"})
            samples.append(f"{_as_json(key)}: {_as_json(fields)}")
        lines.append(f'"items": {{{_indented(samples, depth=2)}}}')

        text = f"{{{_indented(lines, depth=1)}}}\n"
        size = len(text.encode(errors="backslashreplace"))
        if size > MAX_BYTES:
            raise InputError(f"{path} would have {size:,} bytes, and the limit is {MAX_BYTES:,}")
        write_output(path, text)

    @classmethod
    def parse(cls, text: str, name: str) -> "Baseline":
        """Read a file's text, of any version up to ours. Raise an `InputError` that names the file if it is bad."""
        try:
            data = json.loads(text, object_pairs_hook=_refuse_repeated_keys)
            if not isinstance(data, dict) or data.get("format") != FORMAT:
                raise InputError(f"{name} is not a PerspectiveGap baseline")
            version = data.get("version")
            if not isinstance(version, int) or version < 1:
                raise ValueError("it has no format version")
            if version > VERSION:
                raise InputError(f"{name} has format version {version}: upgrade pytest-perspectivegap")
            return adapter(cls).validate_json(text, strict=True)
        except json.JSONDecodeError as error:
            problem = f"{name}:{error.lineno}: the baseline is not valid JSON: {error.msg}"
        except (ValueError, RecursionError) as error:
            problem = f"{name}: the baseline is damaged: {first_problem(error)}"
        raise InputError(f"{problem}. Restore it from git, and then run with {setting('update_baseline')}.")

    def check_fits(self, path: Path, scorer: str, scenarios: Container[str]) -> None:
        """Raise an `InputError` if this baseline is for another scorer, or has none of the data set's scenarios."""
        advice = f"Use another baseline file, or delete this one and run with {setting('update_baseline')}."
        if scorer != self.scorer:
            raise InputError(f"{path} was made with the {self.scorer} scorer, and this run uses {scorer}. {advice}")
        shares_a_scenario = any(outcome.scenario_id in scenarios for outcome in self.items.values())
        if self.items and not shares_a_scenario:
            raise InputError(f"{path} is a baseline for other data ({excerpt(self.dataset)}). {advice}")

    # Looking things up.

    def entry(self, key: str, data: str) -> Outcome | None:
        """Return the sample with this key, unless its scenario has since been edited, as the digest `data` shows."""
        outcome = self.items.get(key)
        if outcome is None or outcome.data != data:
            return None
        return outcome

    def items_on_the_data_of(self, run: Run) -> dict[str, Outcome]:
        """Return the samples, but for those of the evaluations that a run shows to have been edited since."""
        current_data = {}
        for result in run.results:
            if result.score:
                current_data[result.item.evaluation_id] = result.evaluation_digest
        samples = {}
        for key, outcome in self.items.items():
            if current_data.get(outcome.evaluation_id, outcome.data) == outcome.data:
                samples[key] = outcome
        return samples

    def history(self, key: str, data: str) -> ItemHistory | None:
        """Return the repeats of the item that a key belongs to. Return None if the item is new or has been edited."""
        return self._histories.get((item_key(key), data))

    def reason_for(self, leak: Leak) -> str | None:
        """Return why this leak of a `never_leak` fragment was accepted, or None if it was not."""
        if self.version < _FIRST_VERSION_WITH_REASONS:
            return _NO_REASON
        return self._reasons_by_leak.get(leak)

    def differences(self, provenance: Provenance) -> list[tuple[str, object, object]]:
        """Return each setting in which a run differs from the baseline: its name, its value then, and its value now."""
        settings: list[tuple[str, object, object]] = [
            ("scorer revision", self.scorer_revision, provenance.scorer_revision),
            ("judge", self.judge, provenance.judge),
        ]
        if self.parameters is not None:
            settings.append(("model", self.model, provenance.model))
            settings.append(("generator", self.generator, provenance.generator))
            for name in sorted({*self.parameters, *provenance.parameters}):
                then = self.parameters.get(name)
                now = provenance.parameters.get(name)
                settings.append((f"parameter {name}", then, now))

        differing = []
        for name, then, now in settings:
            # Digests, since JSON has turned the baseline's tuples into lists.
            if digest(then) != digest(now):
                differing.append((name, then, now))
        return differing

    @cached_property
    def _histories(self) -> dict[tuple[str, str], ItemHistory]:
        histories: dict[tuple[str, str], ItemHistory] = defaultdict(ItemHistory)
        for key, samples in by_item(self.items).items():
            for sample in samples:
                histories[key, sample.data].add(sample)
        return dict(histories)

    @cached_property
    def _reasons_by_leak(self) -> dict[tuple[str, str, str], str]:
        reasons = {}
        for acceptance in self.accepted:
            for leak in acceptance.leaks:
                reasons[leak] = acceptance.reason
        return reasons

    # Version 1 kept one digest of the requests with their answers, and none of the answers alone.

    @property
    def lacks_answers(self) -> bool:
        """Whether some sample was written in version 1."""
        with_calls = (outcome for outcome in self.items.values() if outcome.exchanges)
        return any(outcome.answers is None for outcome in with_calls)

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
        # For each call, every recorded exchange that has the same answer.
        candidates = []
        for call in calls:
            same_answer = self.known_exchanges.get(call.answer or "", [])
            candidates.append(dict.fromkeys([call.exchange, *same_answer]))
        combinations = itertools.islice(itertools.product(*candidates), _MOST_COMBINATIONS)
        return any(exchanges_digest(combination) == outcome.exchanges for combination in combinations)


def _refuse_repeated_keys(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. A key stands twice when both sides of a merge conflict are kept."""
    unique = dict(members)
    if len(unique) < len(members):
        counts = Counter(key for key, _ in members)
        [(repeated, _)] = counts.most_common(1)
        raise ValueError(f"it has two entries for {repeated}")
    return unique


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _indented(lines: list[str], depth: int) -> str:
    """Lay out the inside of a JSON array or object, with one member on each line."""
    if not lines:
        return ""
    indent = "\n" + "  " * depth
    return indent + f",{indent}".join(lines) + indent.removesuffix("  ")
