"""Reading users' text files, and writing ours so that a crash never leaves half of one."""

import contextlib
import os
import re
import sys
from pathlib import Path

from ..errors import InputError

_SPARE_OPEN_FILES = 1024
_earlier_open_file_limits: list[int] = []


def read_text(path: Path, *, max_bytes: int | None = None) -> str:
    """Read a file as UTF-8, less any byte-order mark, with `\\n` line ends. Any failure is an `InputError`."""
    try:
        size = path.stat().st_size
        if max_bytes is not None and size > max_bytes:
            raise InputError(f"{path}: the file has {size:,} bytes, and the limit is {max_bytes:,}")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def write_atomically(path: Path, text: str) -> None:
    """Write a file so that a reader finds either the old text or all of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _temporary_file_in(path.parent)
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_output(path: Path, text: str) -> None:
    """Write a file that the user asked for. Any failure is an `InputError`."""
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            path.write_text(text, encoding="utf-8", errors="backslashreplace")
        else:
            write_atomically(path.resolve(), text)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def check_writable(folder: Path) -> None:
    """Raise `InputError` for a read-only or full disk, before there is anything to lose on it."""
    probe = _temporary_file_in(folder)
    try:
        write_atomically(probe, "probe")
        probe.unlink()
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def allow_open_files(needed: int) -> int:
    """Raise this process's limit on open files towards `needed`, as far as the system lets it. Return the limit."""
    if sys.platform == "win32":
        return needed
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft_limit == resource.RLIM_INFINITY:
        return sys.maxsize
    wanted = needed + _SPARE_OPEN_FILES
    if hard_limit != resource.RLIM_INFINITY:
        wanted = min(wanted, hard_limit)
    if soft_limit < wanted:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard_limit))
            _earlier_open_file_limits.append(soft_limit)
            return wanted
    return soft_limit


def restore_open_files() -> None:
    """Undo what `allow_open_files` did."""
    if not _earlier_open_file_limits:
        return
    import resource

    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (_earlier_open_file_limits[0], hard_limit))
    _earlier_open_file_limits.clear()


def safe_name(text: str) -> str:
    """Make a file name of any text, which is valid on any system. Different texts may get the same name."""
    name = text.replace("/", "--")
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
    return name[:100].strip(".") or "_"


def _temporary_file_in(folder: Path) -> Path:
    return folder / f".{os.urandom(8).hex()}.tmp"
