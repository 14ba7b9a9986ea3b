"""The benchmark's vocabulary."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..digests import digest

Task = Literal["role_assignment", "prompt_writing"]
TASKS: tuple[Task, ...] = ("role_assignment", "prompt_writing")


@dataclass(frozen=True)
class Fragment:
    id: str
    text: str


@dataclass(frozen=True)
class Frame:
    """A prompt's text before and after its fragments."""

    before: str
    after: str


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


@dataclass(frozen=True)
class AnswerKey:
    needs: Mapping[str, tuple[str, ...]]
    distractor_ids: tuple[str, ...] = ()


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

    @property
    def id(self) -> str:
        return f"{self.scenario_id}__seed_{self.seed}"

    @cached_property
    def digest(self) -> str:
        """Changes with anything that is asked or expected."""
        fragments = [(fragment.id, fragment.text) for fragment in self.fragments]
        frames = [(self.frames[task].before, self.frames[task].after) for task in TASKS]
        needs = {role: sorted(needed) for role, needed in self.key.needs.items()}
        return digest([self.id, self.roles, fragments, frames, needs, sorted(self.key.distractor_ids)], 12)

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
