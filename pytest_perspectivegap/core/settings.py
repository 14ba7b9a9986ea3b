"""Everything that a run was asked to do, checked and frozen."""

from dataclasses import dataclass
from pathlib import Path

from ..benchmark.selection import Selection
from ..calls.options import ModelOptions
from ..generators.prompter import Prompter


@dataclass(frozen=True)
class Settings:
    model: ModelOptions
    dataset: str | Path
    selection: Selection
    scorer: str | None
    tokenizer: Path | None
    distractors: Path | None
    distractor_count: int | None
    generator: str | None
    prompter: Prompter
    baseline: Path | None
    update_baseline: bool
    fail_under: float | None
    max_drop: float | None
    html: Path | None
    markdown: Path | None
    cautious: bool
    """The run may end at a failure, as with -x, so little is paid for ahead of the items."""

    @property
    def gated(self) -> bool:
        return self.baseline is not None or self.fail_under is not None
