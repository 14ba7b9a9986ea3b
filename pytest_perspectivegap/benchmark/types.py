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
    """One piece of information that a role may or may not need."""

    id: str
    text: str


@dataclass(frozen=True)
class FragmentSource:
    """What a fragment is called in its scenario file, before the shuffle gives it another id."""

    source_id: str
    """A distractor takes the next id that the scenario leaves free."""
    label: str | None = None
    """The rest of its heading, as in `# f3: label`. No prompt shows it, and rendered rows do not hold it."""


@dataclass(frozen=True)
class Frame:
    """A prompt's text before and after its fragments."""

    before: str
    after: str


@dataclass(frozen=True)
class AnswerKey:
    """Which role must, may and must not be given which fragment. No prompt shows any of it."""

    needs: Mapping[str, tuple[str, ...]]
    distractor_ids: tuple[str, ...] = ()
    never_leak: tuple[str, ...] = ()
    """The fragments of which one new leak fails the gate."""
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By fragment id, the texts that give it away, or that show that it arrived."""
    may_see: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By role, the fragments that are neither needed nor forbidden."""

    def relabelled(self, new_id: Mapping[str, str]) -> "AnswerKey":
        """Return the same key under other fragment ids."""

        def relabel(fragment_ids: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(new_id[fragment_id] for fragment_id in fragment_ids)

        return AnswerKey(
            {role: relabel(needed) for role, needed in self.needs.items()},
            relabel(self.distractor_ids),
            relabel(self.never_leak),
            {new_id[fragment_id]: values for fragment_id, values in self.values.items()},
            {role: relabel(optional) for role, optional in self.may_see.items()},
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
        return AnswerKey(self.needs, (), self.never_leak, self.values, self.may_see)

    @cached_property
    def content(self) -> tuple[object, ...]:
        """The background, and each fragment's text with the roles that need it. No rendering changes these."""
        needed_by = {each.text: {role for role in self.roles if each.id in self.needs[role]} for each in self.fragments}
        return self.background, needed_by


@dataclass(frozen=True)
class Brief:
    """What a generator may see."""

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
        needs, values, may_see = (
            {name: sorted(members) for name, members in lists.items()}
            for lists in (self.key.needs, self.key.values, self.key.may_see)
        )
        declared = [values, may_see] if values or may_see else []  # Data without them keeps its stored digest.
        return digest([self.id, self.roles, fragments, frames, needs, sorted(self.key.distractor_ids), *declared], 12)

    def prompt(self, task: Task) -> str:
        return self.frames[task].before + fragment_block(self.fragments) + self.frames[task].after

    def case(self, task: Task, repeat: int = 1) -> "Case":
        brief = Brief(task, self.background, self.roles, self.fragments, self.prompt(task))
        return Case(Item(self.id, self.scenario_id, self.seed, task, self.topology, repeat), brief, self.key)


@dataclass(frozen=True)
class Item:
    """Names one sample of one task of one evaluation."""

    evaluation_id: str
    scenario_id: str
    shuffle_seed: int
    task: Task
    topology: str | None = None
    repeat: int = 1

    @property
    def id(self) -> str:
        return f"{self.evaluation_id}-{self.task}" + (f"-repeat_{self.repeat}" if self.repeat > 1 else "")


@dataclass(frozen=True, repr=False)
class Case:
    """One test item: what a generator may see, and the key that its answer is scored against."""

    item: Item
    brief: Brief
    key: AnswerKey

    @property
    def id(self) -> str:
        return self.item.id

    @property
    def evaluation_id(self) -> str:
        return self.item.evaluation_id

    @property
    def scenario_id(self) -> str:
        return self.item.scenario_id

    @property
    def shuffle_seed(self) -> int:
        return self.item.shuffle_seed

    @property
    def task(self) -> Task:
        return self.item.task

    def __repr__(self) -> str:
        return f"<Case {self.id}>"


def fragment_block(fragments: tuple[Fragment, ...]) -> str:
    return "\n\n".join(f"<{fragment.id}>\n{fragment.text}\n</{fragment.id}>" for fragment in fragments)
