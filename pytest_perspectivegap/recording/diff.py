"""Why a request has no recording: how it differs from the nearest one that the same agent made."""

import contextlib
import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from .._support.digests import digest
from .._support.text import excerpt
from ..secrets.masking import MASK, KnownSecrets, mask_with_check
from ..secrets.redactor import REDACTOR
from ..wire.reading import system_prompt_in
from .deltas import shared_start
from .file_format import FORMAT_VERSION, Recording
from .requests import CaughtRequest, Request, file_stem
from .sanitizing import storable_content, without_secrets
from .store import CassetteFolder, recording_name

_MOST_CANDIDATES = 500
_MOST_DIFFERENCES = 3
_LEAST_LIKENESS = 0.5
_CONTEXT = 20
"""How many characters are shown before the first one that differs."""
_ABSENT = object()
_MAY_BE_A_DOWNLOAD = (
    "If it is a download that a warm cache skips, recording again will not catch it. Let it go out unrecorded, with "
    "the pytest_perspectivegap_ignore_host hook, or ignore_host in evaluate."
)

_Difference = tuple[str, Any, Any]
"""A place in the request, the value that it had, and the value that it has."""


@dataclass(frozen=True)
class _Candidate:
    name: str
    likeness: float
    """Of its system prompt to the request's."""
    is_used: bool
    differences: list[_Difference]

    @property
    def distance(self) -> tuple[float, bool, int]:
        """Least for the same agent's recording that no other request has matched, and that differs the least."""
        return -self.likeness, self.is_used, len(self.differences)


def explain_absence(
    cassettes: CassetteFolder, request: Request, secrets: KnownSecrets, used: Container[str] = ()
) -> str:
    """Say why a request has no recording. `used` holds the recordings that other requests of this run have matched."""
    own_file = cassettes.path_for(request)
    if own_file.exists():
        return f"Its file, {own_file.name}, is damaged."

    system_prompt = _system_prompt(storable_content(request, secrets))
    candidates, incomplete = _candidates(cassettes, request, secrets, system_prompt, used)
    lines = []
    if candidates:
        nearest = min(candidates, key=lambda candidate: candidate.distance)
        if system_prompt and isinstance(request, CaughtRequest):
            opening = excerpt(REDACTOR.message(system_prompt))
            line = f'It is from the agent whose system prompt is "{opening}".'
            if nearest.likeness < _LEAST_LIKENESS:
                line += " No recording has a system prompt like it."
            lines.append(line)
        lines.append(f"The nearest recording, {nearest.name}, differs in:")
        for line in _describe_all(nearest.differences):
            lines.append(f"  {line}")
    elif not incomplete:
        lines.append(f"{cassettes.root} holds nothing for this item.")
    if incomplete:
        lines.append(f"{incomplete:,} of this item's recordings go on from a file that is lost, and were not compared.")
    if isinstance(request, CaughtRequest) and request.method in ("GET", "HEAD"):
        lines.append(_MAY_BE_A_DOWNLOAD)
    return "\n".join(lines)


def _candidates(
    cassettes: CassetteFolder, request: Request, secrets: KnownSecrets, system_prompt: str, used: Container[str]
) -> tuple[list[_Candidate], int]:
    """Compare the item's recordings with the request. Also count those that cannot be read whole."""
    recordings = []
    for path in islice(_paths_of_item(cassettes, request), _MOST_CANDIDATES):
        recording = Recording.read(path)
        if recording:
            recordings.append((path, recording))
    recordings.sort(key=lambda found: found[1].recorded_at)  # Then each one's base has just been read.

    views = _views_by_version(request, secrets)
    candidates = []
    for path, recording in recordings:
        content = cassettes.content_of(path)
        if content is None:
            continue
        if recording.format_version < 3:  # Those versions stored some keys.
            content = without_secrets(content, secrets.environment.values())
        stored = recording.request
        old = _view(stored.model, content, stored.repeat, stored.occurrence)
        new = views[max(recording.format_version, 1)]
        differences = list(_differences(old, new, place=""))
        name = recording_name(path)
        likeness = _likeness(system_prompt, _system_prompt(content))
        is_used = bool(system_prompt) and name in used
        candidates.append(_Candidate(name, likeness, is_used, differences))
    return candidates, len(recordings) - len(candidates)


def _views_by_version(request: Request, secrets: KnownSecrets) -> dict[int, dict[str, Any]]:
    """Return the request as each version of the file format would have stored it."""
    views = {}
    form = request
    for version in range(FORMAT_VERSION, 0, -1):
        form = request.older_forms.get(version, form)  # A version with no form of its own has that of the next.
        shown = storable_content(form, secrets)
        views[version] = _view(form.model, shown, form.origin.repeat, form.occurrence)
    return views


def _paths_of_item(cassettes: CassetteFolder, request: Request) -> Iterator[Path]:
    """Yield the files of the request's test or item, of its own model first. Any repeat may look at the first."""
    folders = [request.folder]
    with contextlib.suppress(OSError):
        for path in sorted(cassettes.root.iterdir()):
            if path.name != request.folder:
                folders.append(path.name)
    first_repeat, _, _ = request.label.partition("-repeat_")
    stems = [request.file_stem, file_stem(request.label), file_stem(first_repeat)]
    for folder in folders:
        for stem in dict.fromkeys(stems):
            yield from cassettes.paths_named(folder, stem)


def _view(model: str, content: dict[str, Any], repeat: int, occurrence: int) -> dict[str, Any]:
    return {"model": model, **content, "repeat": repeat, "occurrence": occurrence}


def _system_prompt(content: dict[str, Any]) -> str:
    return system_prompt_in(content.get("body", content))


def _likeness(one: str, other: str) -> float:
    """Return the share of their words that two texts have in common."""
    words = set(one.split())
    other_words = set(other.split())
    if not (words or other_words):
        return 1.0
    return len(words & other_words) / len(words | other_words)


def _differences(old: Any, new: Any, place: str) -> Iterator[_Difference]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            place_of_field = f"{place}.{name}".lstrip(".")
            was = old.get(name, _ABSENT)
            now = new.get(name, _ABSENT)
            yield from _differences(was, now, place_of_field)
    elif isinstance(old, list) and isinstance(new, list):
        yield from _differences_of_lists(old, new, place)
    elif isinstance(old, str) and isinstance(new, str):
        if not _is_masked(old, new) and not _is_masked(new, old):
            yield place, old, new
    else:
        yield place, old, new


def _differences_of_lists(old: list[Any], new: list[Any], place: str) -> Iterator[_Difference]:
    """Align the lists first, so that one added message is one difference."""
    same = 0
    for was, now in zip(old, new, strict=False):  # A long history need not be digested.
        if was != now:
            break
        same += 1
    old = old[same:]
    new = new[same:]
    old_digests = list(map(digest, old))
    new_digests = list(map(digest, new))
    matcher = SequenceMatcher(None, old_digests, new_digests)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        pairs = zip_longest(old[old_start:old_end], new[new_start:new_end], fillvalue=_ABSENT)
        for index, (was, now) in enumerate(pairs, same + new_start):
            yield from _differences(was, now, f"{place}[{index}]")


def _is_masked(masked: str, plain: str) -> bool:
    """Say whether one text is the other with secrets masked. A secret may be known on only one of two machines."""
    masks = list(MASK.finditer(masked))
    if not masks:
        return False
    first, *between = MASK.split(masked)[::2]
    if not plain.startswith(first):
        return False
    start = len(first)
    for mask, following in zip(masks, between, strict=True):
        end = len(plain)
        if following:
            end = plain.find(following, start + 1)
        if end < 0 or not _may_hide(mask, plain[start:end]):
            return False
        start = end + len(following)
    return start == len(plain)


def _may_hide(mask: re.Match[str], value: str) -> bool:
    if mask["check"]:
        return mask_with_check(value) == mask[0]
    # With no check it is of a credential, or of an older version, so any other mask may be of the same secret.
    return MASK.fullmatch(value) is not None


def _describe_all(differences: list[_Difference]) -> list[str]:
    if not differences:
        return ["the endpoint, or a value that is not stored"]
    lines = [_describe(*difference) for difference in differences[:_MOST_DIFFERENCES]]
    if len(differences) > _MOST_DIFFERENCES:
        lines.append(f"and {len(differences) - _MOST_DIFFERENCES} more")
    return lines


def _describe(place: str, old: Any, new: Any) -> str:
    if isinstance(old, str) and isinstance(new, str):
        # Masked before they are cut, since the end of a key does not look like one.
        old = REDACTOR.message(old, mask=mask_with_check)
        new = REDACTOR.message(new, mask=mask_with_check)
        start = _start_of_difference(old, new)
        if start > 0:
            old = "..." + old[start:]
            new = "..." + new[start:]
    was = _shown(old)
    now = _shown(new)

    # Where only one side has a mask, the other may have another secret in that place.
    more_masks = len(MASK.findall(was)) - len(MASK.findall(now))
    hidden = "something else, which may be secret too"
    if more_masks > 0 and new is not _ABSENT:
        now = hidden
    elif more_masks < 0 and old is not _ABSENT:
        was = hidden
    place = excerpt(REDACTOR.message(place))
    return f"{place}: was {excerpt(was, 120)}, is now {excerpt(now, 120)}"


def _start_of_difference(old: str, new: str) -> int:
    """Return where to begin showing two texts: a little before they differ, and not inside a mask."""
    start = shared_start(old, new) - _CONTEXT
    for mask in MASK.finditer(old):
        if mask.start() < start < mask.end():
            return mask.start()
    return start


def _shown(value: Any) -> str:
    if value is _ABSENT:
        return "unset"
    return REDACTOR.message(json.dumps(value, ensure_ascii=False), mask=mask_with_check)
