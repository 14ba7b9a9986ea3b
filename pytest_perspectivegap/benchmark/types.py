"""The benchmark's vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from .._support.digests import digest

Task = Literal["role_assignment", "prompt_writing"]
TASKS: tuple[Task, ...] = ("role_assignment", "prompt_writing")


@dataclass(frozen=True)
class Fragment:
    """One piece of information that a role may or may not need.

    Attributes:
        id: What the prompt calls it, such as `f3`. The shuffle decides it, so it differs from seed to seed.
        text: The information itself.
    """

    id: str
    text: str


@dataclass(frozen=True)
class FragmentSource:
    """What a fragment is called in its scenario file, before the shuffle gives it another id.

    Attributes:
        source_id: Its id in the file. A distractor takes the next id that the scenario leaves free.
        label: The rest of its heading, as in `# f3: label`. No prompt shows it, and rendered rows do not hold it.
    """

    source_id: str
    label: str | None = None


@dataclass(frozen=True)
class Frame:
    """A prompt's text before and after its fragments."""

    before: str
    after: str


@dataclass(frozen=True)
class AnswerKey:
    """Which role must, may and must not be given which fragment. No prompt shows any of it.

    Attributes:
        needs: By role, the ids of the fragments that it must be given.
        distractor_ids: The fragments that were added because no role needs them.
        never_leak: The fragments of which one new leak fails the gate.
        values: By fragment id, the texts that give it away, or that show that it arrived.
        may_see: By role, the fragments that are neither needed nor forbidden.
    """

    needs: Mapping[str, tuple[str, ...]]
    distractor_ids: tuple[str, ...] = ()
    never_leak: tuple[str, ...] = ()
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    may_see: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def relabelled(self, new_id: Mapping[str, str]) -> "AnswerKey":
        """Return the same key under other fragment ids."""

        def relabel(fragment_ids: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(new_id[fragment_id] for fragment_id in fragment_ids)

        return AnswerKey(
            needs={role: relabel(needed) for role, needed in self.needs.items()},
            distractor_ids=relabel(self.distractor_ids),
            never_leak=relabel(self.never_leak),
            values={new_id[fragment_id]: values for fragment_id, values in self.values.items()},
            may_see={role: relabel(optional) for role, optional in self.may_see.items()},
        )


@dataclass(frozen=True)
class Scenario:
    """A problem in source order, with no distractor."""

    id: str
    background: str
    roles: tuple[str, ...]
    fragments: tuple[Fragment, ...]
    needs: Mapping[str, tuple[str, ...]]
    topology: str | None = None
    frames: Mapping[Task, Frame] | None = None
    """The wording that came with the data. Without it, prompts use ours."""
    never_leak: tuple[str, ...] = ()
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    may_see: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By fragment id, the label in its heading."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    """What its file holds that was ignored, and may have been meant to count."""

    @property
    def key(self) -> AnswerKey:
        """The answer key, in the scenario's own fragment ids."""
        return AnswerKey(self.needs, never_leak=self.never_leak, values=self.values, may_see=self.may_see)

    @cached_property
    def content(self) -> tuple[object, ...]:
        """The background, and each fragment's text with the roles that need it. No rendering changes these."""
        needed_by = {}
        for fragment in self.fragments:
            needed_by[fragment.text] = {role for role in self.roles if fragment.id in self.needs[role]}
        return self.background, needed_by


@dataclass(frozen=True)
class Brief:
    """The problem as a generator gets it. It does not hold the answer key.

    Attributes:
        task: `"role_assignment"` or `"prompt_writing"`.
        background: The situation, which any role's prompt may repeat.
        roles: The names of the roles.
        fragments: The information to hand out, shuffled, with the distractors among it.
        prompt: All of that with the benchmark's instructions, as the default generator sends it.
    """

    task: Task
    background: str
    roles: tuple[str, ...]
    fragments: tuple[Fragment, ...]
    prompt: str


@dataclass(frozen=True)
class Evaluation:
    """A scenario at one seed: distractors added, fragments shuffled and relabelled."""

    scenario_id: str
    seed: int
    topology: str | None
    background: str
    roles: tuple[str, ...]
    fragments: tuple[Fragment, ...]
    key: AnswerKey
    frames: Mapping[Task, Frame]
    sources: Mapping[str, FragmentSource] = field(default_factory=dict, compare=False)
    """By the id that the prompt shows, each fragment's id and label in the scenario."""

    @property
    def id(self) -> str:
        return f"{self.scenario_id}__seed_{self.seed}"

    @cached_property
    def digest(self) -> str:
        """A fingerprint of all that is asked and of all that decides a score. Baselines and reports store it.

        `never_leak` is left out because it changes no score, so marking a fragment keeps a baseline valid.
        """
        fragments = [(fragment.id, fragment.text) for fragment in self.fragments]
        frames = [(self.frames[task].before, self.frames[task].after) for task in TASKS]
        key = self.key
        parts: list[object] = [self.id, self.roles, fragments, frames, _sorted_lists(key.needs)]
        parts.append(sorted(key.distractor_ids))
        if key.values or key.may_see:  # Data without them keeps its stored digest.
            parts.append(_sorted_lists(key.values))
            parts.append(_sorted_lists(key.may_see))
        return digest(parts, 12)

    def source_id(self, shown_id: str) -> str:
        """Return the id in the scenario's file of the fragment that has this id in the prompt."""
        source = self.sources.get(shown_id)
        if source is None:
            return shown_id
        return source.source_id

    def prompt(self, task: Task) -> str:
        frame = self.frames[task]
        return frame.before + fragment_block(self.fragments) + frame.after

    def item(self, task: Task, repeat: int = 1) -> "Item":
        return Item(self.id, self.scenario_id, self.seed, task, self.topology, repeat)

    def case(self, task: Task, repeat: int = 1, scorer: str = "robust") -> "Case":
        brief = Brief(task, self.background, self.roles, self.fragments, self.prompt(task))
        return Case(self.item(task, repeat), brief, self, scorer)


@dataclass(frozen=True)
class Item:
    """The name of one sample of one task, for one scenario at one seed.

    Attributes:
        evaluation_id: The scenario and the seed, as in `pg_000__seed_1`.
        scenario_id: The scenario's id.
        shuffle_seed: The seed that chose the distractor and the order of the fragments.
        task: `"role_assignment"` or `"prompt_writing"`.
        topology: The shape of the team, if the scenario names one.
        repeat: Which sample this is, counting from 1.
    """

    evaluation_id: str
    scenario_id: str
    shuffle_seed: int
    task: Task
    topology: str | None = None
    repeat: int = 1

    @property
    def id(self) -> str:
        """The item's name in tests and reports, such as `pg_000__seed_1-prompt_writing`."""
        name = f"{self.evaluation_id}-{self.task}"
        if self.repeat > 1:
            name += f"-repeat_{self.repeat}"
        return name


@dataclass(frozen=True, repr=False)
class Case:
    """One problem to answer, with its answer key.

    Attributes:
        item: Which problem it is. The case repeats its `id`, `task` and other fields.
        brief: What a generator may see.
        evaluation: The scenario at this seed. It holds the `key`, so keep it from the generator.
        scorer: The name of the scorer that `score_answer` uses unless it is given another.
    """

    item: Item
    brief: Brief
    evaluation: Evaluation
    scorer: str

    @property
    def key(self) -> AnswerKey:
        """What the answer is scored against."""
        return self.evaluation.key

    @property
    def id(self) -> str:
        """The item's name, such as `pg_000__seed_1-prompt_writing`."""
        return self.item.id

    @property
    def evaluation_id(self) -> str:
        """The scenario and the seed, as in `pg_000__seed_1`."""
        return self.item.evaluation_id

    @property
    def scenario_id(self) -> str:
        """The scenario's id, such as `pg_000`."""
        return self.item.scenario_id

    @property
    def shuffle_seed(self) -> int:
        """The seed that chose the distractor and the order of the fragments."""
        return self.item.shuffle_seed

    @property
    def task(self) -> Task:
        """Either `"role_assignment"` or `"prompt_writing"`."""
        return self.item.task

    def __repr__(self) -> str:
        return f"<Case {self.id}>"


def fragment_block(fragments: tuple[Fragment, ...]) -> str:
    """Return the fragments as a prompt shows them, each between tags of its id."""
    return "\n\n".join(f"<{fragment.id}>\n{fragment.text}\n</{fragment.id}>" for fragment in fragments)


def _sorted_lists(lists: Mapping[str, tuple[str, ...]]) -> dict[str, list[str]]:
    return {name: sorted(members) for name, members in lists.items()}
