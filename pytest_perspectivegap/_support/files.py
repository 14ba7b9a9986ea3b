"""Reading users' text files, and writing ours so that a crash never leaves half of one."""

import contextlib
import math
import os
import re
import sys
from pathlib import Path

from ..errors import InputError


def read_text(path: Path, *, max_bytes: int | None = None) -> str:
    """The file as UTF-8, less any byte-order mark, with `\\n` line ends."""
    try:
        if max_bytes is not None and (size := path.stat().st_size) > max_bytes:
            raise InputError(f"{path}: the file has {size:,} bytes, and the limit is {max_bytes:,}")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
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
    """Write a file that the user asked for; a failure is a message."""
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            path.write_text(text, encoding="utf-8", errors="backslashreplace")
        else:
            write_atomically(path.resolve(), text)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None


def check_writable(folder: Path) -> None:
    """Find a read-only or full disk before there is anything to lose on it."""
    probe = folder / f".{os.urandom(8).hex()}.tmp"
    try:
        write_atomically(probe, "probe")
        probe.unlink()
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None


def allow_open_files(needed: int) -> int:
    """Raise this process's limit on open files, as far as it may, to make room for so many. Return the limit."""
    if sys.platform == "win32":
        return needed
    import resource

    soft, hard = (
        math.inf if each == resource.RLIM_INFINITY else each for each in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < (wanted := int(min(hard, needed + 1024))):
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
            return wanted
    return int(min(soft, sys.maxsize))


def safe_name(text: str) -> str:
    """A file name for any text, on any system. Different texts may share one."""
    return re.sub(r"[^A-Za-z0-9_.-]", "_", text.replace("/", "--"))[:100].strip(".") or "_"
