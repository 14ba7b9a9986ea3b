"""Getting a baseline: from its file, from both sides of a merge conflict in it, or from a git ref."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .._support.files import read_text
from .._support.setting_names import setting
from .._support.text import excerpt
from ..errors import InputError
from .baseline import FORMAT, MAX_BYTES, Baseline

_CONFLICT_MARKER = re.compile(r"(<{7,}|\|{7,}|={7,}|>{7,})(?: |$)")
_SECTION_AFTER_MARKER = {"<": "ours", "|": "common ancestor", "=": "theirs", ">": "both"}
_FORMAT_LINE = f'^[ {{]*"format": ?"{FORMAT}"'
_GIT_TIMEOUT = 120


@dataclass(frozen=True)
class BaseBranch:
    """The baseline as it is at a git ref. It is None if the ref has none, as when a pull request adds the first."""

    ref: str
    baseline: Baseline | None


def load_baseline(path: Path) -> Baseline:
    """Read a baseline file, or raise an `InputError` that says what is wrong with it."""
    baseline, other_side = load_both_sides(path)
    if other_side:
        raise InputError(
            f"{path} holds a merge conflict. Resolve the conflicts in your other files, leave this one as it is, and "
            f"run again with {setting('update_baseline')}. That holds the run against both sides, and writes the file."
        )
    return baseline


def load_both_sides(path: Path) -> tuple[Baseline, Baseline | None]:
    """Read a baseline file that may hold a merge conflict. Return our side, and theirs if there is a conflict."""
    if not path.is_file():
        raise InputError(f"{path} is not a file, so it cannot be the baseline")
    text = read_text(path, max_bytes=MAX_BYTES)
    if "\n<<<<<<<" not in f"\n{text}":
        return Baseline.parse(text, str(path)), None
    ours, theirs = _split_conflict(text)
    try:
        return Baseline.parse(ours, str(path)), Baseline.parse(theirs, str(path))
    except InputError:
        raise InputError(
            f"{path} holds a merge conflict whose sides cannot be read. Take the other branch's file, as with "
            f"`git checkout --theirs -- {path.name}`, and run again with {setting('update_baseline')}."
        ) from None


def _split_conflict(text: str) -> tuple[str, str]:
    """Return the text with every conflict resolved our way, and with every one resolved their way."""
    ours = []
    theirs = []
    section = "both"
    for line in text.split("\n"):
        if _CONFLICT_MARKER.match(line):
            section = _SECTION_AFTER_MARKER[line[0]]
            continue
        if section in ("both", "ours"):
            ours.append(line)
        if section in ("both", "theirs"):
            theirs.append(line)
    return "\n".join(ours), "\n".join(theirs)


def load_base_branch(path: Path, ref: str) -> BaseBranch:
    """Read the baseline at `path` as it is at a git ref. Raise an `InputError` if git does not know the ref."""
    option = setting("base", excerpt(ref))
    path = path.resolve()
    folder = next(parent for parent in path.parents if parent.is_dir())
    top_level = _git(folder, "rev-parse", "--show-toplevel")
    if top_level.returncode:
        cause = excerpt(os.fsdecode(top_level.stderr), 200)
        raise InputError(f"{option} needs {path.name} to be in a git repository. git says: {cause}")
    root = Path(_output(top_level)).resolve()

    commit = _output(_git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"))
    if not re.fullmatch("[0-9a-f]+", commit):
        raise InputError(
            f"{option}: git knows no such commit or branch. Fetch it first. With actions/checkout, set fetch-depth: 0."
        )

    name = path.relative_to(root).as_posix()
    if not _output(_git(root, "ls-tree", commit, "--", name)):
        name = _name_before_a_move(root, commit, ref)
    if not name:
        return BaseBranch(ref, None)
    shown = f"{excerpt(ref)}:{name}"
    text = _read_blob(root, f"{commit}:{name}", shown)
    return BaseBranch(ref, Baseline.parse(text, shown))


def _name_before_a_move(root: Path, commit: str, ref: str) -> str:
    """Return the path of the baseline that the commit has and the working tree lacks, or "" if there is none.

    Without this, a pull request could leave the base branch's baseline behind by giving the file another name.
    """
    deleted = _git(root, "diff", "--name-only", "-z", "--no-renames", "--diff-filter=D", commit, "--")
    deleted_names = set(_output(deleted).split("\0")) - {""}
    if not deleted_names:
        return ""
    matches = _git(root, "grep", "--files-with-matches", "-z", "--extended-regexp", _FORMAT_LINE, commit, "--")
    baselines = set()
    for match in _output(matches).split("\0"):
        baselines.add(match.removeprefix(f"{commit}:"))
    moved = sorted(baselines & deleted_names)
    if len(moved) > 1:
        raise InputError(
            f"{excerpt(ref)} has no baseline at this path, and several that are gone here: "
            f"{excerpt(', '.join(moved), 200)}. Move one baseline in each pull request."
        )
    return moved[0] if moved else ""


def _read_blob(root: Path, blob: str, shown: str) -> str:
    size = int(_output(_git(root, "cat-file", "-s", blob)) or 0)
    if size > MAX_BYTES:
        raise InputError(f"{shown}: the file has {size:,} bytes, and the limit is {MAX_BYTES:,}")
    content = _git(root, "cat-file", "blob", blob)
    if content.returncode:
        raise InputError(f"{shown}: cannot be read: {excerpt(os.fsdecode(content.stderr), 200)}")
    try:
        return content.stdout.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{shown}: not UTF-8 text") from None


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "--literal-pathspecs", *arguments]
    try:
        return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_TIMEOUT)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise InputError(f"{setting('base')} needs git, which could not be run: {error}") from None


def _output(finished: subprocess.CompletedProcess[bytes]) -> str:
    return os.fsdecode(finished.stdout).rstrip("\r\n")
