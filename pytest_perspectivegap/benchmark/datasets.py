"""A data set: the official one, the starter suite, a rendered JSONL, or scenario files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from .._support.digests import digest
from .._support.setting_names import setting
from .._support.text import plural
from ..errors import InputError
from . import downloads
from .instructions import WordingName, borrowed_frames, own_frames
from .rendering import draw, render
from .topologies import ALIASES, OF_OFFICIAL_SCENARIO
from .types import Evaluation, Fragment, Scenario

OFFICIAL_SEEDS = (1, 42)
OFFICIAL_DIGEST = "a7d61e3542275a20d1592040978a61ebca214edc66777f9c7dbc2af66523396d"

Pool = Sequence[Callable[[], str]]
"""Distractor texts in id order. Each is read when drawn, since one of the official three is a download."""


def grid_digest(evaluation_digests: Iterable[str]) -> str:
    return digest(sorted(set(evaluation_digests)), 64)


@dataclass(frozen=True)
class Dataset:
    """Scenarios, and all that it takes to render them at a seed."""

    name: str
    """`official`, `starter`, or the last part of a path."""
    digest: str
    scenarios: Mapping[str, Scenario]
    seeds: tuple[int, ...]
    """The seeds that run when none is chosen."""
    pool: Pool
    distractor_count: int
    rows: Mapping[tuple[str, int], Evaluation]
    """Evaluations that came rendered, and are used as they came."""
    wording: WordingName | None
    """Whose instructions stand around the fragments. None for a rendered file that may have any."""
    _rendered: dict[tuple[str, int], Evaluation] = field(default_factory=dict, repr=False, compare=False)

    @property
    def official(self) -> bool:
        return self.digest == OFFICIAL_DIGEST

    def evaluation(self, scenario_id: str, seed: int) -> Evaluation:
        if known := self.rows.get((scenario_id, seed)) or self._rendered.get((scenario_id, seed)):
            return known
        if self.distractor_count > len(self.pool):
            raise InputError(
                f"{self.name} has no row for {scenario_id} at seed {seed}, and no distractors to render one with: "
                f"give a folder of them with {setting('distractors', 'DIR')}"
            )
        drawn = [self.pool[place]() for place in draw(len(self.pool), self.distractor_count, seed)]
        return self._rendered.setdefault((scenario_id, seed), render(self.scenarios[scenario_id], seed, drawn))

    def find(self, evaluation_id: str) -> Evaluation:
        scenario_id, _, seed = evaluation_id.rpartition("__seed_")
        if scenario_id not in self.scenarios or not seed.removeprefix("-").isdecimal() or len(seed) > 30:
            example = f"{next(iter(self.scenarios))}__seed_{self.seeds[0]}"
            raise InputError(f"{self.name} has no evaluation {evaluation_id!r}; its ids look like {example}")
        return self.evaluation(scenario_id, int(seed))

    def seeds_of(self, scenario_id: str) -> tuple[int, ...]:
        """Return a scenario's default seeds. A rendered file need not hold every scenario at every seed."""
        return tuple(seed for seed in self.seeds if (scenario_id, seed) in self.rows) or self.seeds


def load_dataset(
    source: str | Path,
    distractors: Path | None = None,
    distractor_count: int | None = None,
    wording: WordingName = "ours",
) -> Dataset:
    """Read a data set. `wording` applies to scenario files, since rendered rows already hold their prompts."""
    if source == "official":
        path = downloads.EVALUATIONS.fetch()
        dataset = _from_rows(path)
        if not dataset.official:
            raise InputError(f"{path} is not the released data: delete it, then run `perspectivegap fetch`")
    elif source == "starter":
        dataset = replace(_from_scenario_files(starter_folder(), distractors, wording), name="starter")
    elif not (path := Path(source)).exists():
        raise InputError(f"{path}: no such file or folder. A data set is `official`, `starter` or a path")
    elif path.is_dir() or path.suffix.lower() in (".md", ".markdown"):
        dataset = _from_scenario_files(path, distractors, wording)
    else:
        dataset = _from_rows(path)

    if wording == "paper" and dataset.wording != "paper":
        raise InputError(
            f"{dataset.name} is already rendered, so {setting('wording', 'paper')} cannot change its prompts. "
            f"Leave that out, or give the scenario files as the data set"
        )
    if distractors is not None and dataset.rows:
        dataset = replace(dataset, pool=_pool(_read_distractors(distractors)), rows={})
    if distractor_count is not None:
        if any(len(row.key.distractor_ids) != distractor_count for row in dataset.rows.values()):
            dataset = replace(dataset, rows={})
        if not dataset.rows and distractor_count > len(dataset.pool):
            raise InputError(
                f"Cannot inject {plural(distractor_count, 'distractor')}: the pool of {dataset.name} has "
                f"{len(dataset.pool)}. Give a larger one with {setting('distractors', 'DIR')}"
            )
        dataset = replace(dataset, distractor_count=distractor_count)
    return dataset


def starter_folder() -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "starter"
    return in_wheel if in_wheel.is_dir() else package.parent / "scenarios"


def distractor_pool(scenario_path: Path, override: Path | None) -> list[Fragment]:
    """Read `distractors/` in the scenarios' folder, else beside it as upstream has it, else the starter suite's."""
    folder = (scenario_path if scenario_path.is_dir() else scenario_path.parent).resolve()
    places = (home / "distractors" for home in (folder, folder.parent, starter_folder()))
    return _read_distractors(override or next(filter(Path.is_dir, places)))


def _from_scenario_files(path: Path, distractors: Path | None, wording: WordingName) -> Dataset:
    from .scenario_files import read_scenarios  # The parsers are slow to import, and rendered data needs neither.

    scenarios = {scenario.id: replace(scenario, topology=_topology(scenario)) for scenario in read_scenarios(path)}
    if wording == "paper":
        official = next(iter(_official_near(path).scenarios.values()))
        for each in scenarios.values():
            scenarios[each.id] = replace(each, frames=borrowed_frames(official, each.background, each.roles))
    content = grid_digest(render(scenario, 0, ()).digest for scenario in scenarios.values())
    pool = _pool(distractor_pool(path, distractors))
    dataset = Dataset(path.resolve().name, content, scenarios, OFFICIAL_SEEDS, pool, 1, {}, wording)
    if wording == "paper" and scenarios.keys() == OF_OFFICIAL_SCENARIO.keys():
        grid = (dataset.evaluation(scenario_id, seed) for scenario_id in scenarios for seed in OFFICIAL_SEEDS)
        if grid_digest(evaluation.digest for evaluation in grid) == OFFICIAL_DIGEST:
            return replace(dataset, name="official", digest=OFFICIAL_DIGEST, _rendered={})
    return dataset


def _official_near(scenario_path: Path) -> Dataset:
    """Return the official set, from a copy in the scenarios' folder or beside it, or else from the hub."""
    folder = (scenario_path if scenario_path.is_dir() else scenario_path.parent).resolve()
    for copy in (home / downloads.EVALUATIONS.filename for home in (folder, folder.parent)):
        with suppress(InputError):  # A file of that name may be missing, or the user's own.
            if (dataset := _from_rows(copy)).official:
                return dataset
    try:
        return load_dataset("official")
    except InputError:
        raise InputError(
            f"{setting('wording', 'paper')} reads the paper's wording from the official data, which could not be "
            f"loaded. Run `perspectivegap fetch` where there is a network, or put a copy of the official "
            f"{downloads.EVALUATIONS.filename} beside the scenario files"
        ) from None


def _topology(scenario: Scenario) -> str | None:
    if scenario.topology is None:
        return OF_OFFICIAL_SCENARIO.get(scenario.id)
    return ALIASES.get(scenario.topology, scenario.topology)


def _from_rows(path: Path) -> Dataset:
    from .rows import read_rows, take_apart  # It imports pydantic, for which an xdist worker has no use.

    rows = {(row.scenario_id, row.seed): row for row in sorted(read_rows(path), key=lambda row: row.scenario_id)}
    content = grid_digest(row.digest for row in rows.values())
    one_each = {row.scenario_id: row for row in rows.values()}
    scenarios = {scenario_id: take_apart(row) for scenario_id, row in one_each.items()}
    seeds = tuple(sorted({seed for _, seed in rows}))
    if content != OFFICIAL_DIGEST:
        count = len(next(iter(rows.values())).key.distractor_ids)
        ours = all(row.frames == own_frames(row.background, row.roles) for row in rows.values())
        return Dataset(path.name, content, scenarios, seeds, (), count, rows, "ours" if ours else None)

    def released(seed: int) -> Callable[[], str]:
        row = rows["pg_000", seed]
        return lambda: next(fragment.text for fragment in row.fragments if fragment.id in row.key.distractor_ids)

    @cache
    def unreleased() -> str:
        file = downloads.fetch_distractor(path.parent / "distractors")
        return next(entry.text for entry in _read_distractors(file.parent) if entry.id == file.stem)

    return Dataset("official", content, scenarios, seeds, (released(1), unreleased, released(42)), 1, rows, "paper")


def _read_distractors(folder: Path) -> list[Fragment]:
    from .scenario_files import read_distractors

    return read_distractors(folder)


def _pool(distractors: Iterable[Fragment]) -> Pool:
    return [partial(str, distractor.text) for distractor in distractors]
