"""How long a model's answers are likely to be, going by those that are recorded."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from .._support.digests import digest
from ..benchmark.types import TASKS
from ..client.options import OUTPUT_LIMITS
from ..recording.file_format import Recording
from ..recording.requests import Request
from ..recording.store import CassetteFolder, is_recording_name

_MOST_READ = 2000
"""Of a larger folder, so many files are read, always the same ones."""

_Group = tuple[str | None, str | None]
"""A manner of asking, and a task. None stands for any."""


@dataclass(frozen=True)
class LikelyAnswer:
    output_tokens: int
    sources: frozenset[Path]
    """The recordings of which that is the mean."""
    asked_alike: bool
    """They had the same task, parameters and system prompt as the request."""


class PastAnswers:
    """The lengths of one model's recorded answers."""

    def __init__(self, cassettes: Path, request: Request) -> None:
        """Read the recordings of the model that `request` is for."""
        lengths: dict[_Group, dict[Path, int]] = defaultdict(dict)
        folder = CassetteFolder(cassettes)
        for path in _sample_of(cassettes / request.folder):
            recording = Recording.read(path)
            # A folder may be shared by models whose names differ only in punctuation.
            if recording is None or recording.request.model != request.model:
                continue
            output_tokens = recording.answer.output_tokens
            if not output_tokens:  # The provider did not count them.
                continue
            for group in _groups(folder.content_of(path) or {}, recording.request.label):
                lengths[group][path] = output_tokens

        self._by_group = {}
        for group, by_path in lengths.items():
            mean = round(fmean(by_path.values()))
            self._by_group[group] = LikelyAnswer(mean, frozenset(by_path), asked_alike=None not in group)

    def likely_answer(self, request: Request) -> LikelyAnswer | None:
        """Return the mean answer to the recorded requests that are most like this one, if any are recorded."""
        for group in _groups(request.content, request.label):
            if group in self._by_group:
                return self._by_group[group]
        return None


def _sample_of(folder: Path) -> list[Path]:
    paths = [path for path in sorted(folder.glob("*.json")) if is_recording_name(path.name)]
    if len(paths) <= _MOST_READ:
        return paths
    # A fixed step could fall on the same task every time, since the tasks alternate.
    return sorted(paths, key=lambda path: digest(path.name))[:_MOST_READ]


def _groups(content: Mapping[str, Any], label: str) -> list[_Group]:
    """Return the groups that a request is in, the narrowest first. Written prompts are far longer than assignments."""
    manner = _manner_of_asking(content)
    task = next((task for task in TASKS if task in label), "no task")
    return [(manner, task), (None, task), (manner, None), (None, None)]


def _manner_of_asking(content: Mapping[str, Any]) -> str:
    """Return a digest of what shapes all answers alike, such as the reasoning effort. It also tells a judge apart."""
    if "messages" not in content:  # It was caught from the user's own client, so its test stands for that.
        test_without_case = str(content.get("test")).partition("[")[0]
        return digest([content.get("path"), test_without_case])
    parameters = {name: value for name, value in content["parameters"].items() if name not in OUTPUT_LIMITS}
    system_prompts = [message for message in content["messages"] if message.get("role") == "system"]
    return digest([parameters, system_prompts])
