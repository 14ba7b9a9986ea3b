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
    """Return one digest for a set of evaluations, in any order."""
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
        """Return a scenario at a seed: the row that came with the data, or else a rendering."""
        place = (scenario_id, seed)
        known = self.rows.get(place) or self._rendered.get(place)
        if known:
            return known
        if self.distractor_count > len(self.pool):
            raise InputError(
                f"{self.name} has no row for {scenario_id} at seed {seed}, and no distractors to render one with: "
                f"give a folder of them with {setting('distractors', 'DIR')}"
            )
        distractors = []
        for index in draw(len(self.pool), self.distractor_count, seed):
            read_distractor = self.pool[index]
            distractors.append(read_distractor())
        evaluation = render(self.scenarios[scenario_id], seed, distractors)
        return self._rendered.setdefault(place, evaluation)  # Another thread may have been first.

    def find(self, evaluation_id: str) -> Evaluation:
        """Return the evaluation with an id such as `pg_000__seed_1`."""
        scenario_id, _, seed = evaluation_id.rpartition("__seed_")
        is_seed = seed.removeprefix("-").isdecimal() and len(seed) <= 30
        if scenario_id not in self.scenarios or not is_seed:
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
    dataset = _read_source(source, distractors, wording)
    if wording == "paper" and dataset.wording != "paper":
        raise InputError(
            f"{dataset.name} is already rendered, so {setting('wording', 'paper')} cannot change its prompts. "
            f"Leave that out, or give the scenario files as the data set"
        )
    if distractors is not None and dataset.rows:
        # The rows hold other distractors, so they are rendered anew.
        dataset = replace(dataset, pool=_pool(_read_distractors(distractors)), rows={})
    if distractor_count is not None:
        dataset = _with_distractor_count(dataset, distractor_count)
    return dataset


def starter_folder() -> Path:
    """Return the folder of the scenarios that come with the package, in a wheel or in a clone."""
    package = Path(__file__).parents[1]
    in_wheel = package / "starter"
    if in_wheel.is_dir():
        return in_wheel
    return package.parent / "scenarios"


def distractor_pool(scenario_path: Path, override: Path | None) -> list[Fragment]:
    """Read `distractors/` in the scenarios' folder, else beside it as upstream has it, else the starter suite's."""
    if override:
        return _read_distractors(override)
    for folder in _nearby_folders(scenario_path):
        if (folder / "distractors").is_dir():
            return _read_distractors(folder / "distractors")
    return _read_distractors(starter_folder() / "distractors")


def _nearby_folders(scenario_path: Path) -> tuple[Path, Path]:
    """Return the folder that holds the scenarios, and the one above it."""
    if not scenario_path.is_dir():
        scenario_path = scenario_path.parent
    folder = scenario_path.resolve()
    return folder, folder.parent


def _read_source(source: str | Path, distractors: Path | None, wording: WordingName) -> Dataset:
    if source == "official":
        path = downloads.EVALUATIONS.fetch()
        dataset = _from_rows(path)
        if not dataset.official:
            raise InputError(f"{path} is not the released data: delete it, then run `perspectivegap fetch`")
        return dataset
    if source == "starter":
        dataset = _from_scenario_files(starter_folder(), distractors, wording)
        return replace(dataset, name="starter")
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. A data set is `official`, `starter` or a path")
    if path.is_dir() or path.suffix.lower() in (".md", ".markdown"):
        return _from_scenario_files(path, distractors, wording)
    return _from_rows(path)


def _with_distractor_count(dataset: Dataset, count: int) -> Dataset:
    if any(len(row.key.distractor_ids) != count for row in dataset.rows.values()):
        dataset = replace(dataset, rows={})
    if not dataset.rows and count > len(dataset.pool):
        raise InputError(
            f"Cannot inject {plural(count, 'distractor')}: the pool of {dataset.name} has "
            f"{len(dataset.pool)}. Give a larger one with {setting('distractors', 'DIR')}"
        )
    return replace(dataset, distractor_count=count)


def _from_scenario_files(path: Path, distractors: Path | None, wording: WordingName) -> Dataset:
    from .scenario_files import read_scenarios  # The parsers are slow to import, and rendered data needs neither.

    scenarios = {}
    for scenario in read_scenarios(path):
        scenarios[scenario.id] = replace(scenario, topology=_topology(scenario))
    if wording == "paper":
        official = next(iter(_official_near(path).scenarios.values()))
        for scenario in scenarios.values():
            frames = borrowed_frames(official, scenario.background, scenario.roles)
            scenarios[scenario.id] = replace(scenario, frames=frames)
    dataset = Dataset(
        name=path.resolve().name,
        digest=grid_digest(render(scenario, 0, ()).digest for scenario in scenarios.values()),
        scenarios=scenarios,
        seeds=OFFICIAL_SEEDS,
        pool=_pool(distractor_pool(path, distractors)),
        distractor_count=1,
        rows={},
        wording=wording,
    )
    if wording == "paper" and _renders_official_rows(dataset):
        return replace(dataset, name="official", digest=OFFICIAL_DIGEST, _rendered={})
    return dataset


def _renders_official_rows(dataset: Dataset) -> bool:
    """Say whether these scenario files are the source of the released rows."""
    if dataset.scenarios.keys() != OF_OFFICIAL_SCENARIO.keys():
        return False
    digests = []
    for scenario_id in dataset.scenarios:
        for seed in OFFICIAL_SEEDS:
            digests.append(dataset.evaluation(scenario_id, seed).digest)
    return grid_digest(digests) == OFFICIAL_DIGEST


def _official_near(scenario_path: Path) -> Dataset:
    """Return the official set, from a copy in the scenarios' folder or beside it, or else from the hub."""
    for folder in _nearby_folders(scenario_path):
        with suppress(InputError):  # A file of that name may be missing, or the user's own.
            dataset = _from_rows(folder / downloads.EVALUATIONS.filename)
            if dataset.official:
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

    evaluations = sorted(read_rows(path), key=lambda row: row.scenario_id)
    rows = {}
    last_row_of = {}
    for row in evaluations:
        rows[row.scenario_id, row.seed] = row
        last_row_of[row.scenario_id] = row
    dataset = Dataset(
        name=path.name,
        digest=grid_digest(row.digest for row in evaluations),
        scenarios={scenario_id: take_apart(row) for scenario_id, row in last_row_of.items()},
        seeds=tuple(sorted({seed for _, seed in rows})),
        pool=(),
        distractor_count=len(evaluations[0].key.distractor_ids),
        rows=rows,
        wording=None,
    )
    if dataset.official:
        return replace(dataset, name="official", pool=_official_pool(rows, path), wording="paper")
    if all(row.frames == own_frames(row.background, row.roles) for row in evaluations):
        return replace(dataset, wording="ours")
    return dataset


def _official_pool(rows: Mapping[tuple[str, int], Evaluation], path: Path) -> Pool:
    """Return the three official distractors. The released seeds drew two of them, and the third is a download."""

    def drawn_at(seed: int) -> str:
        row = rows["pg_000", seed]
        return next(fragment.text for fragment in row.fragments if fragment.id in row.key.distractor_ids)

    @cache
    def unreleased() -> str:
        file = downloads.fetch_distractor(path.parent / "distractors")
        return next(entry.text for entry in _read_distractors(file.parent) if entry.id == file.stem)

    return (partial(drawn_at, 1), unreleased, partial(drawn_at, 42))


def _read_distractors(folder: Path) -> list[Fragment]:
    from .scenario_files import read_distractors

    return read_distractors(folder)


def _pool(distractors: Iterable[Fragment]) -> Pool:
    return [partial(str, distractor.text) for distractor in distractors]
